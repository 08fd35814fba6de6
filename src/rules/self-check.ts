// Everything that the rules read, and whether the guard can read it.
import { gameServers, gameServerSets } from '../cluster/game-kinds.js';
import type { Kind } from '../cluster/kind.js';
import type { LiveView } from '../cluster/view.js';
import type { Deadline } from '../deadline.js';
import { messageOf } from '../errors.js';
import { FLEET_RULE_KINDS } from './fleet-facts.js';
import { NAMESPACE_RULE_KINDS } from './namespace-facts.js';

export const MIRRORED_KINDS = [...new Set([...NAMESPACE_RULE_KINDS, ...FLEET_RULE_KINDS])];

/** Why a read fails, if any does. A watch outlives a lost permission, so the mirrors cannot tell. */
export async function readFailure(live: LiveView, deadline: Deadline): Promise<string | undefined> {
  const kinds: Kind<unknown>[] = [gameServers, gameServerSets, ...MIRRORED_KINDS];
  const reads = await Promise.allSettled(
    kinds
      .filter(({ optional }) => !optional)
      .map((kind) => live.page(kind, deadline, undefined, { limit: '1' })),
  );
  const failed = reads.find((read) => read.status === 'rejected');
  return failed && messageOf(failed.reason);
}
