// Tells which kind of tool writes a Fleet's `replicas`, since a denial tells each kind a different fix.
import { LAST_APPLIED, type ManagedFields } from '../kubernetes/client/metadata.js';

export const WRITER_KINDS = [
  'by-hand',
  'replace',
  'client-side-apply',
  'server-side-apply',
  'helm-3',
  'argo-cd',
  'operator',
] as const;

export interface Writer {
  kind: (typeof WRITER_KINDS)[number];
  /** Its field manager, or else its user. */
  name: string;
}

export interface WriteTraces {
  user: string;
  viaScale: boolean;
  /** From the request's options. Without it, the API server names the manager after the client's user agent. */
  fieldManager?: string;
  /** The Fleet's managedFields after the write. */
  after: ManagedFields[];
}

export const replicaOwners = (entries: ManagedFields[]): ManagedFields[] =>
  entries.filter(({ fieldsV1 }) => fieldsV1?.['f:spec']?.['f:replicas'] !== undefined);

/** Under a `--field-manager` of its own, a client-side apply shows only as the owner of its annotation. */
export function renamedClientSideApplier(entries: ManagedFields[]): string | undefined {
  return entries.find(
    ({ manager = '', operation, fieldsV1 }) =>
      operation === 'Update' &&
      !manager.startsWith('kubectl') &&
      fieldsV1?.['f:metadata']?.['f:annotations']?.[`f:${LAST_APPLIED}`],
  )?.manager;
}

/** Flux's helm-controller and Terraform's provider use Helm's own code. */
export const isHelm = (manager: string): boolean => /^helm|^terraform-provider-helm/.test(manager);

/** Whether a user or a field manager is the HorizontalPodAutoscaler, which writes through `scale`. */
export const isPodAutoscaler = (name: string): boolean =>
  /horizontal-pod-autoscaler|kube-controller-manager/.test(name);

export function identifyWriter(traces: WriteTraces): Writer {
  const { user, fieldManager, after } = traces;
  const own = ({ manager }: ManagedFields): boolean => !fieldManager || manager === fieldManager;
  // A writer that changes `replicas` becomes its owner. One that drops the field is found by its field manager.
  const entry =
    replicaOwners(after).find(own) ??
    after.find((each) => fieldManager && own(each) && each.operation === 'Apply');
  const manager = fieldManager || entry?.manager;
  return { kind: kindOf(traces, manager ?? '', entry?.operation === 'Apply'), name: manager ?? user };
}

function kindOf({ user, viaScale, after }: WriteTraces, manager: string, applies: boolean): Writer['kind'] {
  const isPerson = !user.startsWith('system:');
  // `kubectl scale` leaves no trace of itself, and pipelines run it under ServiceAccounts too.
  if (viaScale && !applies) return isPodAutoscaler(user) ? 'operator' : 'by-hand';
  if (manager.startsWith('argocd') || user.endsWith('argocd-application-controller')) return 'argo-cd';
  if (applies) return 'server-side-apply';
  if (manager === 'kubectl-replace') return 'replace';
  if (isHelm(manager)) return 'helm-3';
  if (['kubectl-client-side-apply', renamedClientSideApplier(after)].includes(manager))
    return 'client-side-apply';
  return manager.startsWith('kubectl') || (isPerson && !manager) ? 'by-hand' : 'operator';
}
