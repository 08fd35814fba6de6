// A match's GameServer may not be deleted.
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import { deletionOverridden } from '../override.js';
import type { AdmissionRequest } from '../request.js';
import type { Context, Parsed, RuleSettings } from '../rule.js';
import { endsMatch } from '../one-match.js';
import type { Verdict } from '../verdict.js';
import { overrideMistakeIn, readExemptions, exemptionOrUnchecked } from '../live-exemptions.js';
import { NO_MATCH, parseDeletion, type Deletion } from './deletion.js';

export function parseServerDeletion(
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<Deletion<GameServer>> | undefined {
  const parsed = parseDeletion('GameServer', gameServers, request, settings);
  if (!parsed) return undefined;
  const { object, target } = parsed.subject;
  if (!object.inUse) parsed.earlyVerdict ??= NO_MATCH;
  if (object.override.set) parsed.earlyVerdict ??= deletionOverridden('GameServer', 'ends 1 match');
  return { ...parsed, overrideTarget: target };
}

export async function judgeServer(
  { object: server, target, user }: Deletion<GameServer>,
  context: Context,
): Promise<Verdict> {
  const exemptions = await readExemptions(user, server.namespace, context);
  return (
    exemptionOrUnchecked(exemptions, 'ends 1 match') ??
    endsMatch('GameServer', { server, target, user, mistake: overrideMistakeIn(exemptions, server.override) })
  );
}
