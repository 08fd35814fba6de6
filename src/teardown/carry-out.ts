// Reads a plan as calls to the API server.
import { setTimeout as sleep } from 'node:timers/promises';
import { fleets } from '../agones/fleets.js';
import { gameServers, gameServerSets, isMatch } from '../agones/game-servers.js';
import type { Games } from '../agones/games.js';
import { unlessForbidden } from '../cluster/call.js';
import { RESOURCES } from '../cluster/resources.js';
import { after, timeLeft, type Deadline } from '../deadline.js';
import { namespaces } from '../kubernetes/namespaces.js';
import { canEndMatch, type Target } from '../plan/action.js';
import { describeAction } from './describe.js';
import { Drain, scalesFleet } from './drain.js';
import { runHelm } from './helm.js';
import type { Job } from './job.js';
import type { Item, Written } from './objects.js';
import { TimedOut, type Run } from './run.js';
import { Servers } from './servers.js';

/** A server has come, or a Fleet has grown, since the drain. Nothing was deleted for it. */
class NotDrained extends Error {}

/** With the servers just seen to be gone, only a count above 0 could bring a match. */
function mustBeDrained({ name, replicas, deleting }: Item): void {
  if (replicas > 0 && !deleting) throw new NotDrained(`${name} has been scaled up since the drain`);
}

const POLL_MS = 250;
const DELETION_MS = 5 * 60_000;

export class Teardown {
  private readonly drain: Drain;
  private readonly deadline: Deadline;
  private endedUndrained = 0;

  constructor(
    private readonly run: Run,
    timeoutMs: number,
  ) {
    this.deadline = after(timeoutMs);
    this.drain = new Drain(run, this.deadline);
  }

  get matchesEnded(): number {
    return this.drain.ended.size + this.endedUndrained;
  }

  /** `replan` gives the plan for the cluster as it then is. */
  async carryOut(first: Job, replan: () => Promise<Job | undefined>): Promise<void> {
    for (let job: Job | undefined = first; job; job = await replan()) {
      const watching = new AbortController();
      try {
        await this.attempt(job, new Servers(job.games, this.run.objects, watching.signal));
        return;
      } catch (error) {
        if (!(error instanceof NotDrained)) throw error;
        if (timeLeft(this.deadline + DELETION_MS) === 0) throw new TimedOut(error.message);
        this.drain.forget();
        await sleep(POLL_MS, undefined, { signal: this.run.signal });
      } finally {
        watching.abort();
      }
    }
  }

  private async attempt({ steps, games }: Job, servers: Servers): Promise<void> {
    const { reporter, endMatches } = this.run;
    // With no controller there is no drain, and the plan says what it ends.
    const undrained = games.noController && endMatches;
    if (undrained) this.endedUndrained += (await servers.read()).filter(isMatch).length;
    let paused: Target | undefined;
    const scaled: Target[] = [];

    for (const action of steps.flatMap(({ actions }) => actions)) {
      reporter.step(describeAction(action));
      if (canEndMatch(action)) {
        const server = undrained ? undefined : await servers.anyLiving();
        if (server)
          throw new NotDrained(`GameServer ${server.namespace}/${server.name} has started since the drain`);
        for (const target of scaled.splice(0)) (await this.run.objects.read(target)).forEach(mustBeDrained);
        // From here on nothing can be undone, so the autoscalers have no more use.
        if (paused) await this.deleteAutoscalers(paused, games.fleet);
        paused = undefined;
      }
      switch (action.type) {
        case 'stop-autoscalers':
          paused = action.target;
          if (!games.noController) await this.drain.pause(action.target, games.fleet);
          break;
        case 'scale':
          scaled.push(action.target);
          await this.drain.scaleToZero(action.target);
          break;
        case 'shut-down-idle':
          break; // The wait for the servers does this, for as long as it lasts.
        case 'wait':
          if (action.target.resource === RESOURCES.crds) await this.untilGone(action.target);
          else await this.drain.wait(servers, action.until === 'deleted');
          if (games.fleet && action.target.resource === fleets.resource)
            await this.drain.waitForStatus(action.target);
          if (action.target.resource === gameServers.resource) await this.drain.waitForFew(servers);
          break;
        case 'delete':
          for (const target of action.targets) await this.delete(target, games);
          break;
        case 'annotate':
          await this.patch(action.target, 'annotated', { metadata: { annotations: action.annotations } });
          break;
        case 'remove-finalizers':
          await this.patch(action.target, 'removed the finalizers of', { metadata: { finalizers: null } });
          break;
        case 'uninstall':
          await runHelm(action, this.run.target);
          reporter.changed('uninstalled Helm release', undefined, action.release);
          break;
        default:
          throw new Error(`teardown cannot do this: ${describeAction(action)}`);
      }
    }
  }

  private async patch(target: Target, verb: string, patch: object): Promise<void> {
    const { objects, reporter } = this.run;
    await objects.each(await objects.read(target), async (item) => {
      if ((await objects.patch(target.resource, item, patch)) === 'done')
        reporter.changed(verb, target.resource, item);
    });
  }

  private async deleteAutoscalers(target: Target, fleet?: string): Promise<void> {
    await this.run.objects.writeEach(target, async (item) =>
      scalesFleet(item, fleet) ? this.deleteOne(target, item, true) : undefined,
    );
  }

  private async deleteOne(
    { resource }: Target,
    item: Item,
    ifUnchanged: boolean,
  ): Promise<Written | undefined> {
    const written = await this.run.objects.delete(resource, item, ifUnchanged);
    if (written === 'done') this.run.reporter.changed('deleted', resource, item);
    // With no condition, a conflict means that its deletion is under way.
    return ifUnchanged ? written : undefined;
  }

  private async delete(target: Target, { noController }: Games): Promise<void> {
    const { objects, endMatches } = this.run;
    const { resource } = target;
    const scales = !noController && (resource === fleets.resource || resource === gameServerSets.resource);
    // The controller deletes those that are shutting down, and any other came after the last look.
    if (resource !== gameServers.resource || (noController && endMatches)) {
      await objects.writeEach(target, (item) => {
        if (scales) mustBeDrained(item);
        return this.deleteOne(target, item, scales);
      });
    }
    await this.untilGone(target);
  }

  private async untilGone(target: Target): Promise<void> {
    const { objects, signal } = this.run;
    const giveUp = Math.max(this.deadline, after(DELETION_MS));
    // Rights that a Role gave go with its namespace, which is then well on its way.
    const first = (): Promise<Item | undefined> =>
      target.resource === namespaces.resource
        ? unlessForbidden(objects.first(target))
        : objects.first(target);
    for (let left; (left = await first()); await sleep(POLL_MS, true, { signal })) {
      if (!left.leaving && target.resource === gameServers.resource)
        throw new NotDrained(`GameServer ${left.name} has started since the drain`);
      if (timeLeft(giveUp) === 0)
        throw new TimedOut(
          `${target.resource.plural} ${left.name} is still there; \`agones-guard doctor\` looks for the cause`,
        );
    }
  }
}
