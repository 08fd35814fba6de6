// Deletes an idle GameServer, which its set then makes anew on a node that is not being drained.
import { gameServers } from '../../agones/servers/game-servers.js';
import { attempt, isUnread, type Read } from '../../kubernetes/client/unread.js';
import type { ObjectWriter } from '../../kubernetes/client/writer.js';
import { after, type Deadline } from '../../deadline.js';
import { unchecked, type Verdict } from '../rule.js';
import { describe, LEAVING, tooFewReady, waiting, WOULD_MOVE } from './check.js';
import type { EvictionFacts } from './facts.js';
import { canSpareOne, type Supply } from './supply.js';

/** Longer than any review takes, so that no count from before the move is still in use. */
const REMEMBER_MS = 30_000;

/** A deletion that is cut short may land unreported, so it may use time that the reads must leave spare. */
const DELETION_MS = 1000;

interface Move {
  uid?: string;
  landedAt: number;
}

const recentMoves = new WeakMap<ObjectWriter, Set<Move>>();

function readyNow({ ready, startedAt }: Supply, moves: Set<Move>): number {
  const unseen = [...moves].filter(({ uid, landedAt }) => landedAt >= startedAt && ready.has(uid));
  return ready.size - new Set(unseen.map(({ uid }) => uid)).size;
}

export async function move(
  verdict: Verdict,
  facts: Read<EvictionFacts>,
  writer: ObjectWriter,
  deadline: Deadline,
): Promise<Verdict> {
  if (verdict.code !== WOULD_MOVE || isUnread(facts) || !facts.server || !facts.node) return verdict;
  const { server, node, supply } = facts;

  // Nothing is awaited between this check and noting the move, so a Fleet's moves are decided in turn.
  const moves = recentMoves.get(writer) ?? new Set();
  recentMoves.set(writer, moves);
  const ready = supply ? readyNow(supply, moves) : 0;
  if (supply && !canSpareOne(ready, supply.wanted)) return tooFewReady(supply, ready);
  const own: Move = { uid: server.uid, landedAt: Infinity };
  moves.add(own);

  // On the condition that it is as it was read, so that an allocation in that instant wins.
  const until = Math.max(deadline, after(DELETION_MS));
  const written = await attempt(writer.delete(gameServers.resource, server, 'unchanged', until));
  // A deletion that got no answer may still land.
  const mayLand = isUnread(written) && ['timeout', 'unreachable'].includes(written.problem);
  if (!mayLand) own.landedAt = performance.now();
  setTimeout(() => moves.delete(own), REMEMBER_MS).unref();

  if (isUnread(written)) {
    const reason = `${describe(server)} ${mayLand ? 'may not have been' : 'could not be'} moved: ${written.message}`;
    const warnings = [`agones-guard tried to move this idle server: ${written.message}`];
    return { ...unchecked('the eviction', written), code: 'move-failed', reason, warnings };
  }
  if (written === 'gone') return LEAVING;
  if (written === 'changed')
    return waiting('server-changed', `${describe(server)} has just changed. The next try looks at it again`);
  const { name, namespace, uid } = server;
  return {
    ...waiting('moved', `${describe(server)} was idle, and is being moved off node ${node.name}`),
    decision: 'moved',
    moved: { apiVersion: 'agones.dev/v1', kind: 'GameServer', name, namespace, uid },
  };
}
