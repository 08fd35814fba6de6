// Decides on a namespace's deletion. One confirmed blocker is enough to deny, even if another read failed.
import { unreadIn } from '../../agones/install/dependents.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { isUnread } from '../../kubernetes/client/unread.js';
import { WHEN_IDLE, type Namespace } from '../../kubernetes/kinds/namespaces.js';
import { unavailable } from '../../kubernetes/kinds/services.js';
import { ALLOW_DELETION } from '../../names.js';
import { clip, someOf } from '../../output/text.js';
import { allow, overridden, unchecked, type Verdict } from '../verdict.js';
import { blockersIn, describeBlockers } from './blockers.js';
import type { NamespaceFacts } from './facts.js';
import { blockedMessage, describeCallers } from './message.js';

/** `byUser` says that the cluster was read with the rights of someone at a terminal. */
export function check(namespace: Namespace, facts: NamespaceFacts | undefined, byUser = false): Verdict {
  if (!facts)
    return namespace.deleting
      ? allow('being-deleted', 'the namespace is already Terminating')
      : allow('permanent', 'Kubernetes never deletes this namespace');

  const { install, servers, inventory } = facts;
  const [failure, ...more] = unreadIn(facts);
  const broken = describeCallers(facts.callers);
  const outages = namesOf(unavailable(install.all.apiServices)).map((name) => clip(name, 50));
  const effects = [
    ...(outages.length > 0
      ? [`deletion will hang until APIService ${someOf(outages, 1)} is available or removed`]
      : []),
    ...broken,
  ];
  const event = { advice: `For the safe order, run: agones-guard plan ${namespace.name}` };

  if (namespace.override.set) {
    return overridden(
      'override',
      `the namespace has the override ${ALLOW_DELETION}`,
      `agones-guard: allowed by the override ${ALLOW_DELETION}, even if Agones depends on this namespace`,
      ...effects,
    );
  }
  if (facts.idle === true) {
    return overridden(
      'when-idle',
      `the namespace has no match, and ${ALLOW_DELETION} is "${WHEN_IDLE}"`,
      `agones-guard: allowed by the override "${WHEN_IDLE}", since no match is in progress`,
      `a match that starts in the next 5 s or so is lost. \`agones-guard teardown\` has no such gap`,
      ...effects,
    );
  }
  if (inventory) {
    const blockers = blockersIn(facts);
    const single = blockers.length === 1 && blockers[0]?.count === 1;
    const reason = `${describeBlockers(blockers)} ${single ? 'depends' : 'depend'} on the namespace`;
    return {
      decision: 'deny',
      code: install.hostsAgones ? 'hosts-agones' : 'holds-games',
      reason,
      warnings: [
        'agones-guard would deny this deletion in enforce mode',
        reason,
        ...broken,
        'if it stays Terminating, run: agones-guard doctor',
      ],
      denial: blockedMessage(namespace, facts, inventory, byUser),
      event,
    };
  }
  if (failure) {
    const verdict = unchecked('the deletion', failure);
    verdict.reason += more.map(({ message }) => `; ${message}`).join('');
    return { ...verdict, warnings: [...verdict.warnings, ...effects] };
  }
  if (!isUnread(servers) && servers.total === 0)
    return allow('no-dependents', 'nothing of Agones depends on the namespace', ...effects);
  return allow(
    'servers-leaving',
    'its GameServers are all being deleted, and a controller is there to release them',
    'agones-guard: the namespace stays Terminating until Agones has released its GameServers',
    ...effects,
  );
}
