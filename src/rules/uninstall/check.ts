// The first case that fits decides.
import { overrideIn } from '../../kubernetes/client/metadata.js';
import { atLeast, mayExist } from '../../kubernetes/client/unread.js';
import { PERMANENT_NAMESPACES } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import { counted } from '../../output/text.js';
import { allow, overridden, unchecked, type Verdict } from '../verdict.js';
import type { Exemption, UninstallFacts } from './facts.js';
import { crdMessage, hookMessage } from './message.js';
import type { Removal } from './removal.js';

export function check(removal: Removal, facts: UninstallFacts | Exemption): Verdict {
  if (facts === 'being-deleted') return allow(facts, 'the CRD is already being deleted');
  if (facts === 'foreign-hook') return allow(facts, "the hook is not that of Agones's chart");
  const { games, hosts, unread } = facts;
  if (!mayExist(games.servers)) return allow('no-servers', 'no GameServer exists');
  if (removal.override.set || hosts.some((host) => overrideIn(host, ALLOW_DELETION).set)) {
    return overridden(
      'override',
      `${removal.override.set ? 'it' : "Agones's namespace"} has the override ${ALLOW_DELETION}`,
      `agones-guard: allowed by the override ${ALLOW_DELETION}, whatever games depend on Agones`,
    );
  }
  if (unread) return unchecked('the uninstall', unread);

  const total = atLeast(games.servers);
  const reason = `${counted(total, 'GameServer')} ${total === 1 ? 'depends' : 'depend'} on Agones`;
  const host = hosts.find(({ name }) => !PERMANENT_NAMESPACES.includes(name));
  const advice = `For the safe order, run: agones-guard ${host ? `plan ${host.name}` : 'teardown, for each namespace or Fleet with games'}`;
  return {
    decision: 'deny',
    code: 'games-exist',
    reason,
    warnings: [
      'agones-guard would deny this uninstall in enforce mode',
      reason,
      'if it hangs, run: agones-guard doctor',
    ],
    denial:
      removal.of === 'crd' ? crdMessage(removal, games, facts, advice) : hookMessage(removal, games, facts),
    event: { advice },
  };
}
