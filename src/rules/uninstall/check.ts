// The first case that fits decides.
import { overrideIn } from '../../cluster/metadata.js';
import { PERMANENT_NAMESPACES } from '../../kubernetes/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import { counted } from '../../output/text.js';
import { allow, overridden, unchecked, type Verdict } from '../rule.js';
import type { UninstallFacts } from './facts.js';
import { crdMessage, hookMessage } from './message.js';
import type { Removal } from './removal.js';

export function check(removal: Removal, facts: UninstallFacts): Verdict {
  const { foreign, games, hosts, failure } = facts;
  if (removal.object.deleting) return allow('the CRD is already being deleted');
  if (foreign) return allow("the hook is not that of Agones's chart");
  const total = games?.servers?.total;
  if (total === 0) return allow('no GameServer exists');
  if (removal.override.set || hosts.some((host) => overrideIn(host, ALLOW_DELETION).set)) {
    return overridden(
      `${removal.override.set ? 'it' : "Agones's namespace"} has the override ${ALLOW_DELETION}`,
      `agones-guard: allowed by the override ${ALLOW_DELETION}, whatever games depend on Agones`,
    );
  }
  if (failure || !games) return unchecked('the uninstall', failure);

  const reason = `${counted(total ?? 0, 'GameServer')} ${total === 1 ? 'depends' : 'depend'} on Agones`;
  const host = hosts.find(({ name }) => !PERMANENT_NAMESPACES.includes(name));
  const advice = `For the safe order, run: agones-guard ${host ? `plan ${host.name}` : 'teardown, for each namespace or Fleet with games'}`;
  return {
    decision: 'deny',
    reason,
    warnings: [
      'agones-guard would deny this uninstall in enforce mode',
      reason,
      'if it hangs, run: agones-guard doctor',
    ],
    denial: removal.of === 'crd' ? crdMessage(removal, games, advice) : hookMessage(removal, games, facts),
    event: { advice },
  };
}
