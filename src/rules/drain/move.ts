// Deletes an idle GameServer, which its set then makes anew on a node that is not being drained.
import type { GameServerSet } from '../../agones/fleets.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import { after, type Deadline } from '../../deadline.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import type { ObjectWriter } from '../../kubernetes/client/writer.js';
import { unchecked, waiting, type Verdict } from '../verdict.js';
import { describe, LEAVING, tooFewReady } from './check.js';
import type { EvictionFacts } from './facts.js';
import { canSpareOne, maxMovesAtOnce, type Supply } from './supply.js';

/** How long a move is remembered. No review takes this long, so none still uses a count from before the move. */
const REMEMBER_MS = 30_000;
/** Just under the time between two of kubectl's tries. */
const ROUND_MS = 4000;
/** The deletion gets this long even past the reads' deadline, since one that is cut short may succeed unreported. */
const DELETION_MS = 1000;

interface Move {
  uid?: string;
  /** The server's set, if the server was not Ready. */
  unreadyInSet?: string;
  /** When the deletion was answered. Infinity until then. */
  landedAt: number;
}

export class Mover {
  private readonly recent = new Set<Move>();

  /** Undefined where the facts name nothing to move. */
  async move(facts: EvictionFacts, writer: ObjectWriter, deadline: Deadline): Promise<Verdict | undefined> {
    const { server, node, set, supply } = facts;
    if (!server || !node || !set) return undefined;

    // Nothing is awaited between this check and noting the move, so a Fleet's moves are decided in turn.
    const notYet = supply ? this.paceReady(supply) : this.paceUnready(set);
    if (notYet) return notYet;
    const own: Move = { uid: server.uid, unreadyInSet: supply ? undefined : keyOf(set), landedAt: Infinity };
    this.recent.add(own);

    // The deletion fails if the server has changed since it was read, so an allocation in that instant wins.
    const until = Math.max(deadline, after(DELETION_MS));
    const written = await attempt(writer.delete(gameServers.resource, server, 'unchanged', until));
    // A deletion that got no answer may still land.
    const mayLand = isUnread(written) && ['timeout', 'unreachable'].includes(written.problem);
    if (!mayLand) own.landedAt = performance.now();
    setTimeout(() => this.recent.delete(own), REMEMBER_MS).unref();

    if (isUnread(written)) {
      const reason = `${describe(server)} ${mayLand ? 'may not have been' : 'could not be'} moved: ${written.message}`;
      const warnings = [`agones-guard tried to move this idle server: ${written.message}`];
      return { ...unchecked('the eviction', written), code: 'move-failed', reason, warnings };
    }
    if (written === 'gone') return LEAVING;
    if (written === 'changed')
      return waiting(
        'server-changed',
        `${describe(server)} has just changed. The next try looks at it again`,
      );
    const { name, namespace, uid } = server;
    return {
      ...waiting('moved', `${describe(server)} was idle, and is being moved off node ${node.name}`),
      decision: 'moved',
      notice: {
        reason: 'ServerMoved',
        type: 'Normal',
        object: { apiVersion: 'agones.dev/v1', kind: 'GameServer', name, namespace, uid },
      },
    };
  }

  private paceReady(supply: Supply): Verdict | undefined {
    const { ready, startedAt, wanted } = supply;
    const unseen = [...this.recent].filter(({ uid, landedAt }) => landedAt >= startedAt && ready.has(uid));
    const left = ready.size - new Set(unseen.map(({ uid }) => uid)).size;
    return canSpareOne(left, wanted) ? undefined : tooFewReady(supply, left);
  }

  /** Servers that are not Ready are paced by time, since their replacements may never be Ready either. */
  private paceUnready(set: GameServerSet): Verdict | undefined {
    const since = performance.now() - ROUND_MS;
    const moves = [...this.recent].filter(
      (each) => each.unreadyInSet === keyOf(set) && each.landedAt > since,
    );
    return moves.length < maxMovesAtOnce(set.replicas)
      ? undefined
      : waiting('paced', `GameServerSet ${keyOf(set)} has just had servers moved. The next try moves more`);
  }
}

const keyOf = ({ namespace, name }: GameServerSet): string => `${namespace}/${name}`;
