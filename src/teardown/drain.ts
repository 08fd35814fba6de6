// Carries out the actions of a drain. What undoing one needs goes into an annotation, in the same write.
import { setTimeout as sleep } from 'node:timers/promises';
import { isPaused, namesFleet, pausedName } from '../agones/autoscalers.js';
import { gameServers, gameServerSets, isMatch, type GameServer } from '../agones/game-servers.js';
import { namesOf } from '../cluster/metadata.js';
import { after, timeLeft, type Deadline } from '../deadline.js';
import { ALLOW_DELETION, DRAINED_FROM, PAUSED_FOR } from '../names.js';
import { counted, fitted } from '../output/text.js';
import type { Target } from '../plan/action.js';
import type { Item } from './objects.js';
import { TimedOut, type Run } from './run.js';
import { matchesByFleet, type Servers } from './servers.js';

const POLL_MS = 200;
/** How often a wait looks for what has been scaled up again meanwhile. */
const RECHECK_MS = 10_000;
/** Idle servers may take this much longer than the timeout to shut down. */
const GRACE_MS = 60_000;
/** Few enough that listing them costs the API server little. */
const FEW_SERVERS = 100;
const STALL_MS = 10_000;

/** An autoscaler may have been pointed at another Fleet since the plan. */
export const scalesFleet = ({ fleetName = '' }: Item, fleet?: string): boolean =>
  !fleet || namesFleet({ fleet: fleetName }, fleet);

export class Drain {
  /** The servers whose matches it has ended. The watch goes on showing them for a moment. */
  readonly ended = new Set<string>();
  /** Those so far that keep it from growing. They are carried out again while it waits. */
  private holds: (() => Promise<void>)[] = [];

  constructor(
    private readonly run: Run,
    private readonly deadline: Deadline,
  ) {}

  async pause(target: Target, fleet?: string): Promise<void> {
    await this.hold(target, (item) => {
      const { fleetName = '' } = item;
      if (isPaused(fleetName) || !scalesFleet(item, fleet)) return undefined;
      const metadata = { annotations: { [PAUSED_FOR]: fleetName } };
      return { verb: 'paused', patch: { metadata, spec: { fleetName: pausedName(fleetName) } } };
    });
  }

  async scaleToZero(target: Target): Promise<void> {
    await this.hold(target, ({ replicas, inFleet }) => {
      if (replicas === 0) return undefined;
      // A Fleet gives its own sets their counts back.
      const isFleets = inFleet && target.resource === gameServerSets.resource;
      const metadata = isFleets ? {} : { annotations: { [DRAINED_FROM]: String(replicas) } };
      return { verb: `scaled from ${replicas} to 0:`, patch: { metadata, spec: { replicas: 0 } } };
    });
  }

  /** Until no server is left that a set owns or, with `all`, none at all. */
  async wait(servers: Servers, all: boolean): Promise<void> {
    const { signal, reporter, endMatches } = this.run;
    for (let recheck = after(RECHECK_MS); ; await sleep(POLL_MS, true, { signal })) {
      const living = servers.living();
      const left = living?.filter(({ set }) => all || set !== undefined);
      if (left?.length === 0) return;
      if (living) reporter.matches(matchesByFleet(living));
      if (all && left) await this.deleteIdle(left);

      const matches = left?.filter(isMatch) ?? [];
      if (timeLeft(this.deadline) === 0 && matches.length > 0) {
        if (!endMatches)
          throw new TimedOut(
            `${counted(matches.length, 'match', 'matches')} still in progress: ${fitted(namesOf(matches), 100)}`,
          );
        await this.end(matches);
      } else if (timeLeft(this.deadline + GRACE_MS) === 0) {
        throw new TimedOut(
          left
            ? `${counted(left.length, 'GameServer')} did not shut down`
            : 'the GameServers could not be watched',
        );
      }
      if (timeLeft(recheck) > 0) continue;
      for (const hold of this.holds) await hold();
      recheck = after(RECHECK_MS);
    }
  }

  /**
   * For each Fleet that is deleted, the guard has the API server search all of its namespace's servers.
   * This only saves time, so it ends once they have stopped going.
   */
  async waitForFew(servers: Servers): Promise<void> {
    const { reporter, signal } = this.run;
    let [least, stalled] = [servers.count, after(STALL_MS)];
    if (least > FEW_SERVERS) reporter.note(`waiting for ${counted(least, 'GameServer')} to shut down`);
    while (least > FEW_SERVERS && timeLeft(stalled) > 0) {
      await sleep(POLL_MS, true, { signal });
      if (servers.count < least) [least, stalled] = [servers.count, after(STALL_MS)];
    }
  }

  /** A Fleet's servers are watched by their label. Only its status counts one that has lost that label. */
  async waitForStatus(fleet: Target): Promise<void> {
    const { objects, signal } = this.run;
    for (let item; (item = await objects.first(fleet)); await sleep(POLL_MS, true, { signal })) {
      if (item.servers === 0 || item.replicas > 0) return;
      if (timeLeft(this.deadline + GRACE_MS) === 0)
        throw new TimedOut(`Fleet ${item.name} still counts ${counted(item.servers, 'GameServer')}`);
    }
  }

  /** On the condition that each is as it was seen, so that an allocation in that instant wins. */
  private async deleteIdle(living: GameServer[]): Promise<void> {
    const idle = living.filter(({ set, inUse }) => !set && !inUse);
    await this.run.objects.each(idle, (server) => this.deleteServer(server, 'deleted idle'));
  }

  private async end(matches: GameServer[]): Promise<void> {
    const { objects } = this.run;
    await objects.each(matches, async (server) => {
      const override = { metadata: { annotations: { [ALLOW_DELETION]: 'true' } } };
      const id = `${server.namespace}/${server.name}`;
      if (this.ended.has(id) || (await objects.patch(gameServers.resource, server, override)) !== 'done')
        return;
      if (await this.deleteServer(server, 'ended the match on', false)) this.ended.add(id);
    });
  }

  private async deleteServer(server: GameServer, verb: string, ifUnchanged = true): Promise<boolean> {
    const done = (await this.run.objects.delete(gameServers.resource, server, ifUnchanged)) === 'done';
    if (done) this.run.reporter.changed(verb, gameServers.resource, server);
    return done;
  }

  private async hold(
    target: Target,
    changeFor: (item: Item) => { verb: string; patch: object } | undefined,
  ): Promise<void> {
    const { objects, reporter } = this.run;
    const hold = (): Promise<void> =>
      objects.writeEach(target, async (item) => {
        const wanted = changeFor(item);
        if (!wanted) return undefined;
        const written = await objects.patch(target.resource, item, wanted.patch, true);
        if (written === 'done') reporter.changed(wanted.verb, target.resource, item);
        return written;
      });
    this.holds.push(hold);
    await hold();
  }

  /** A new plan brings its own. */
  forget(): void {
    this.holds = [];
  }
}
