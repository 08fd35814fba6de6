// The first case that fits decides. A blocker that was read denies, whichever other read failed.
import { namesOf, overrideIn } from '../../cluster/metadata.js';
import type { Namespace } from '../../kubernetes/namespaces.js';
import { unavailable } from '../../kubernetes/services.js';
import { ALLOW_DELETION } from '../../names.js';
import { clip, counted, listed, someOf } from '../../output/text.js';
import { WEBHOOK } from '../../plan/namespace.js';
import { allow, couldNotCheck, overridden, unchecked, type Verdict } from '../rule.js';
import { blockersIn } from './blockers.js';
import type { NamespaceFacts } from './facts.js';
import { blockedMessage, describeCallers, uncheckedMessage } from './message.js';
import { WHEN_IDLE } from './when-idle.js';

export function check(namespace: Namespace, facts: NamespaceFacts | undefined, audience = WEBHOOK): Verdict {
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
    return overridden(
      `the namespace has the override ${ALLOW_DELETION}`,
      `agones-guard: allowed by the override ${ALLOW_DELETION}, whatever of Agones depends on it`,
      ...effects,
    );
  }
  if (facts.idle === true) {
    return overridden(
      `the namespace has no match, and ${ALLOW_DELETION} is "${WHEN_IDLE}"`,
      `agones-guard: allowed by the override "${WHEN_IDLE}", since no match is in progress`,
      ...effects,
    );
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
      denial: blockedMessage(namespace, facts, dependents, audience),
      event,
    };
  }
  if (failures[0] !== undefined) {
    return {
      ...unchecked('the deletion', failures.join('; ')),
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
