// Decides on the deletion of a CRD of Agones, or the start of its uninstall. The first case that applies decides.
import { PERMANENT_NAMESPACES } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import { counted } from '../../output/text.js';
import { allow, overridden, unchecked, type Verdict } from '../verdict.js';
import type { Exemption, UninstallFacts, FailedRead } from './facts.js';
import { crdMessage, hookMessage } from './message.js';
import type { Removal } from './removal.js';

export function check(removal: Removal, facts: UninstallFacts | Exemption | FailedRead): Verdict {
  if (facts === 'being-deleted') return allow(facts, 'the CRD is already being deleted');
  if (facts === 'foreign-hook') return allow(facts, "the hook belongs to another chart than Agones's");
  const allowedBy = (holder: string): Verdict =>
    overridden(
      'override',
      `${holder} has the override ${ALLOW_DELETION}`,
      `agones-guard: allowed by the override ${ALLOW_DELETION}, even if games depend on Agones`,
    );
  if ('unread' in facts)
    return removal.object.override.set
      ? allowedBy('the object')
      : unchecked('the uninstall', facts.unread, facts.sawMatch);
  const { hosts } = facts;
  const { total } = facts.servers;
  if (total === 0) return allow('no-servers', 'no GameServer exists');
  if (removal.object.override.set) return allowedBy('the object');
  // If two installs share the CRD, both of their namespaces need the override.
  if (hosts.length > 0 && hosts.every((host) => host.override.set)) return allowedBy("Agones's namespace");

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
    denial: removal.kind === 'crd' ? crdMessage(removal, facts, host?.name) : hookMessage(removal, facts),
    event: { advice },
  };
}
