// The first case that fits decides. A blocker that was read denies, whichever other read failed.
import { unavailable, type Namespace } from '../../cluster/kinds.js';
import { namesOf, overrideIn } from '../../cluster/metadata.js';
import { ALLOW_DELETION } from '../../names.js';
import { clip, counted, listed, someOf } from '../../output/text.js';
import { allow, couldNotCheck, type Verdict } from '../rule.js';
import { blockersIn } from './blockers.js';
import type { NamespaceFacts } from './facts.js';
import { blockedMessage, describeCallers, uncheckedMessage } from './message.js';

/** `namesWidth` is the room on a line for a list of names. */
export function check(namespace: Namespace, facts: NamespaceFacts | undefined, namesWidth = 76): Verdict {
  if (!facts)
    return allow(
      namespace.deleting ? 'the namespace is already Terminating' : 'Kubernetes never deletes this namespace',
    );

  const { install, servers, failures, dependents } = facts;
  const broken = describeCallers(facts.callers);
  const outages = namesOf(unavailable(install.all.apiServices)).map((name) => clip(name, 50));
  const effects = [
    ...(outages.length > 0
      ? [`deletion will hang until APIService ${someOf(outages, 1)} is available or removed`]
      : []),
    ...broken,
  ];
  const event = { advice: `For the safe order, run: agones-guard plan ${namespace.name}` };

  if (overrideIn(namespace, ALLOW_DELETION).set) {
    return {
      decision: 'override',
      reason: `the namespace has the override ${ALLOW_DELETION}`,
      warnings: [
        `agones-guard: allowed by the override ${ALLOW_DELETION}, whatever of Agones depends on it`,
        ...effects,
      ],
    };
  }
  if (dependents) {
    const blockers = blockersIn(facts);
    const single = blockers.length === 1 && blockers[0]?.count === 1;
    const reason = `${listed(blockers.map(({ count, kind }) => counted(count, kind)))} ${single ? 'depends' : 'depend'} on the namespace`;
    return {
      decision: 'deny',
      reason,
      warnings: [
        'agones-guard would deny this deletion in enforce mode',
        reason,
        ...broken,
        'if it stays Terminating, run: agones-guard doctor',
      ],
      denial: blockedMessage(namespace, facts, dependents, namesWidth),
      event,
    };
  }
  if (failures[0] !== undefined) {
    return {
      decision: 'unchecked',
      reason: `the deletion could not be checked: ${failures.join('; ')}`,
      warnings: [couldNotCheck(failures[0]), ...effects],
      denial: uncheckedMessage(namespace, failures),
      event,
    };
  }
  if (!servers?.total) return allow('nothing of Agones depends on the namespace', ...effects);
  return allow(
    'its GameServers are all being deleted, and a controller is there to release them',
    'agones-guard: the namespace stays Terminating until Agones has released its GameServers',
    ...effects,
  );
}
