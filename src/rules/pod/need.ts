// The deletion of something that a match's pod needs: its ServiceAccount, that account's binding, or its claim.
import { z } from 'zod';
import { NEEDED_BY_PODS, type Need } from '../../agones/match-needs.js';
import { stringAt } from '../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { isArgoCd, PRUNE_LAST, SYNC_OPTIONS } from '../../kubernetes/deploy-tools/argo-cd.js';
import { applicationOf, infoOf } from '../../kubernetes/deploy-tools/ownership.js';
import { parseClaim } from '../../kubernetes/kinds/claims.js';
import { named, type Target } from '../../plan/kubectl/target.js';
import { exemptionForInfrastructure } from '../exempt.js';
import { listOf, metadata, namedObjectIn, userOf, type AdmissionRequest } from '../request.js';
import type { Parsed, RuleSettings } from '../rule.js';
import { allow } from '../verdict.js';
import type { RefusedDeletion } from '../way-back.js';

export interface NeedDeletion extends RefusedDeletion {
  need: Need;
  target: Target;
  /** The object's own name or, for a binding, the accounts of its namespace that it names. */
  names: string[] | 'all';
  /** The role that a binding gives. */
  role?: string;
  /** Set if Argo CD is deleting an object that it tracks. `isLast` is the object's own sync option. */
  prune?: { application: string; isLast: boolean };
}

export const NO_MATCH = allow('no-match', 'no match depends on it');

export const affects = ({ names }: NeedDeletion, name: string): boolean =>
  names === 'all' || names.includes(name);

const subject = z.object({ kind: z.string(), name: z.string(), namespace: z.string().optional() });
const schema = z.object({
  metadata: metadata.optional(),
  roleRef: z.object({ name: z.string() }).optional(),
  subjects: listOf(subject).nullish(),
  spec: z.object({ accessModes: listOf(z.string()).optional() }).optional(),
});

export function parseNeedDeletion(
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<NeedDeletion> | undefined {
  const old = namedObjectIn(request, 'oldObject', schema);
  const [kind, resource] =
    Object.entries(NEEDED_BY_PODS).find(([, { plural }]) => plural === request.resource.resource) ?? [];
  if (!old?.metadata.namespace || !kind || !resource) return undefined;
  const object = infoOf(old.metadata);
  const { name, namespace, uid } = object;
  const user = userOf(request);
  const target = named(resource, [object], namespace);
  const need = resource === RESOURCES.claims ? 'claim' : 'account';
  const isBinding = resource === RESOURCES.roleBindings;
  const names = isBinding ? accountsAmong(old.subjects ?? [], namespace) : [name];
  const application = isArgoCd(user) ? applicationOf(old.metadata, true) : undefined;
  const isLast = stringAt(old.metadata.annotations, SYNC_OPTIONS)?.includes(PRUNE_LAST) ?? false;
  const isHarmless = need === 'claim' ? !parseClaim(old).isSingleNode : names.length === 0;
  // A 429 for Argo CD's prune of an account would take a renamed game offline, just as a denial would.
  const mayGetTryAgain = !object.override.set && !(application && need === 'account');
  return {
    object: { apiVersion: resource.group ? `${resource.group}/v1` : 'v1', kind, name, namespace, uid },
    subject: {
      kind,
      object,
      user,
      need,
      target,
      names,
      role: isBinding ? (old.roleRef?.name ?? '') : undefined,
      prune: application ? { application, isLast } : undefined,
    },
    overrideTarget: mayGetTryAgain ? target : undefined,
    earlyVerdict: object.deleting
      ? allow('being-deleted', `the ${kind} is already being deleted`)
      : (exemptionForInfrastructure(user, settings) ?? (isHarmless ? NO_MATCH : undefined)),
  };
}

/** Agones's own binding names its account as a user. */
function accountsAmong(subjects: z.infer<typeof subject>[], own: string): NeedDeletion['names'] {
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${own}`];
  if (subjects.some(({ kind, name }) => kind === 'Group' && groups.includes(name))) return 'all';
  const prefix = `system:serviceaccount:${own}:`;
  return subjects.flatMap(({ kind, name, namespace }) => {
    if (kind === 'ServiceAccount') return (namespace || own) === own ? [name] : [];
    return kind === 'User' && name.startsWith(prefix) ? [name.slice(prefix.length)] : [];
  });
}
