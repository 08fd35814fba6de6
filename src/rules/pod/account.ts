// Without its pod's ServiceAccount, or that account's binding, a match can no longer tell Agones that it has ended.
import { z } from 'zod';
import { describeMatches } from '../../agones/games.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { isUnread } from '../../kubernetes/client/unread.js';
import { infoOf } from '../../kubernetes/deploy-tools/ownership.js';
import { named } from '../../plan/kubectl/target.js';
import { exemptFromHosts } from '../exempt.js';
import { deletionOverridden } from '../override.js';
import { listOf, metadata, namedObjectIn, userOf, type AdmissionRequest } from '../request.js';
import type { Parsed, RuleSettings } from '../rule.js';
import { allow, deniedDeletion, unchecked, type Verdict } from '../verdict.js';
import { excused, mistakeIn, waived } from '../waiver.js';
import type { AccountDeletion, AccountFacts } from './account-facts.js';
import { accountMessage } from './account-message.js';

const subject = z.object({ kind: z.string(), name: z.string(), namespace: z.string().optional() });
const schema = z.object({
  metadata: metadata.optional(),
  roleRef: z.object({ name: z.string() }).optional(),
  subjects: listOf(subject).nullish(),
});

export function parseAccountDeletion(
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<AccountDeletion> | undefined {
  const old = namedObjectIn(request, 'oldObject', schema);
  if (!old?.metadata.namespace) return undefined;
  const object = infoOf(old.metadata);
  const { name, namespace, uid } = object;
  const isBinding = request.resource.resource === RESOURCES.roleBindings.plural;
  const kind = isBinding ? 'RoleBinding' : 'ServiceAccount';
  const user = userOf(request);
  const target = named(isBinding ? RESOURCES.roleBindings : RESOURCES.serviceAccounts, [object], namespace);
  return {
    object: { apiVersion: isBinding ? 'rbac.authorization.k8s.io/v1' : 'v1', kind, name, namespace, uid },
    subject: {
      kind,
      object,
      user,
      target,
      role: isBinding ? (old.roleRef?.name ?? '') : undefined,
      accounts: isBinding ? accountsAmong(old.subjects ?? [], namespace) : [name],
    },
    overrideOn: object.override.set ? undefined : target,
    passes: object.deleting
      ? allow('being-deleted', `the ${kind} is already being deleted`)
      : exemptFromHosts(user, settings),
  };
}

/** Agones's own binding names its account as a user. */
function accountsAmong(subjects: z.infer<typeof subject>[], own: string): AccountDeletion['accounts'] {
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${own}`];
  if (subjects.some(({ kind, name }) => kind === 'Group' && groups.includes(name))) return 'all';
  const prefix = `system:serviceaccount:${own}:`;
  return subjects.flatMap(({ kind, name, namespace }) => {
    if (kind === 'ServiceAccount') return (namespace || own) === own ? [name] : [];
    return kind === 'User' && name.startsWith(prefix) ? [name.slice(prefix.length)] : [];
  });
}

export function checkAccount(deletion: AccountDeletion, facts: AccountFacts | undefined): Verdict {
  if (!facts) return allow('no-match', 'no match depends on it');
  const { kind, object } = deletion;
  const { matches, waiver, users } = facts;
  const loss = isUnread(matches) ? 'any match in progress' : describeMatches(matches.length);
  if (object.override.set) return deletionOverridden(kind, loss);
  if (isUnread(matches)) return excused(waiver, loss) ?? unchecked('the deletion', matches);
  return (
    waived(waiver, loss) ??
    deniedDeletion(
      'cuts-off-match',
      `deleting the ${kind} cuts ${loss} off from Agones`,
      accountMessage(deletion, matches, users, mistakeIn(waiver, object.override)),
      'Drain the Fleets that use it first.',
    )
  );
}
