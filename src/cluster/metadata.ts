// What labels, annotations and managedFields say of an object.
import type { V1ManagedFieldsEntry, V1OwnerReference } from '@kubernetes/client-node';

export interface ManagedFields extends Pick<V1ManagedFieldsEntry, 'manager' | 'operation'> {
  fieldsV1?: { 'f:metadata'?: { 'f:annotations'?: StringMap }; 'f:spec'?: { 'f:replicas'?: unknown } };
}

export const LAST_APPLIED = 'kubectl.kubernetes.io/last-applied-configuration';

/** Labels or annotations. There can be a great many, so only those that are read are checked. */
export type StringMap = Record<string, unknown>;

export function stringAt(map: StringMap | null | undefined, key: string): string | undefined {
  const value = map?.[key];
  return typeof value === 'string' ? value : undefined;
}

/** Not client-node's V1ObjectMeta, whose times are Dates. These objects come straight from JSON. */
export interface Metadata {
  name: string;
  namespace?: string;
  uid?: string;
  resourceVersion?: string;
  creationTimestamp?: string;
  deletionTimestamp?: string | null;
  labels?: StringMap | null;
  annotations?: StringMap | null;
  finalizers?: string[] | null;
  ownerReferences?: Pick<V1OwnerReference, 'kind' | 'name' | 'uid'>[] | null;
  managedFields?: ManagedFields[] | null;
}

export interface HelmRelease {
  name: string;
  namespace: string;
  /** Helm 4 applied it on the server, where a field that someone else has changed is a conflict. */
  serverSide?: true;
}

export interface GitOpsOwner {
  kind: 'Flux HelmRelease' | 'Flux Kustomization' | 'Argo CD Application';
  name: string;
}

/** What every fact about an object starts with. */
export interface ObjectInfo {
  name: string;
  deleting: boolean;
  release?: HelmRelease;
  owner?: GitOpsOwner;
}

export function infoOf(metadata: Metadata): ObjectInfo {
  return {
    name: metadata.name,
    deleting: Boolean(metadata.deletionTimestamp),
    release: releaseOf(metadata),
    owner: ownerOf(metadata),
  };
}

/** Only these annotations show a release: Agones's plain YAML is labelled `heritage: Helm` too. */
function releaseOf({ annotations, managedFields }: Metadata): HelmRelease | undefined {
  const release = releaseNamed(
    stringAt(annotations, 'meta.helm.sh/release-name'),
    stringAt(annotations, 'meta.helm.sh/release-namespace'),
  );
  const serverSide = managedFields?.some(
    ({ manager, operation }) => manager === 'helm' && operation === 'Apply',
  );
  return release && serverSide ? { ...release, serverSide } : release;
}

export function releaseNamed(name?: string, namespace?: string): HelmRelease | undefined {
  // Helm accepts no other name, so anything else is not its work, and could pass for a flag.
  const isName = (text?: string): text is string => /^[a-z0-9][a-z0-9.-]{0,62}$/.test(text ?? '');
  return isName(name) && isName(namespace) ? { name, namespace } : undefined;
}

const FLUX_OWNERS = [
  {
    kind: 'Flux HelmRelease',
    nameLabel: 'helm.toolkit.fluxcd.io/name',
    namespaceLabel: 'helm.toolkit.fluxcd.io/namespace',
  },
  {
    kind: 'Flux Kustomization',
    nameLabel: 'kustomize.toolkit.fluxcd.io/name',
    namespaceLabel: 'kustomize.toolkit.fluxcd.io/namespace',
  },
] as const;

function ownerOf({ labels, annotations, managedFields }: Metadata): GitOpsOwner | undefined {
  for (const { kind, nameLabel, namespaceLabel } of FLUX_OWNERS) {
    const name = stringAt(labels, nameLabel);
    const namespace = stringAt(labels, namespaceLabel);
    if (name) return { kind, name: namespace ? `${namespace}/${name}` : name };
  }
  // Argo CD 2 tracks by the instance label, which many charts set too. Its field manager tells them apart.
  const appliedByArgo = managedFields?.some(({ manager }) => manager?.startsWith('argocd'));
  const application =
    stringAt(annotations, 'argocd.argoproj.io/tracking-id')?.split(':', 1)[0] ??
    stringAt(labels, 'argocd.argoproj.io/instance') ??
    (appliedByArgo ? stringAt(labels, 'app.kubernetes.io/instance') : undefined);
  return application ? { kind: 'Argo CD Application', name: application } : undefined;
}

export interface Override {
  set: boolean;
  /** An attempt at it that does not count. */
  mistake?: { label: true } | { value: string };
}

export function overrideIn(
  { annotations, labels }: Pick<Metadata, 'annotations' | 'labels'>,
  key: string,
): Override {
  const value = stringAt(annotations, key);
  if (value?.trim().toLowerCase() === 'true') return { set: true };
  if (value !== undefined) return { set: false, mistake: { value } };
  return stringAt(labels, key) === undefined ? { set: false } : { set: false, mistake: { label: true } };
}

/** By kubectl, or by any tool that applies on the server. */
export const isApplied = ({ annotations, managedFields }: Metadata): boolean =>
  stringAt(annotations, LAST_APPLIED) !== undefined ||
  (managedFields?.some(({ operation }) => operation === 'Apply') ?? false);

export const namesOf = (objects: { name: string }[]): string[] => objects.map(({ name }) => name).sort();

export const accountName = (namespace: string, account: string): string =>
  `system:serviceaccount:${namespace}:${account}`;
