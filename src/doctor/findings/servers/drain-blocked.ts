// Agones's disruption budget covers idle servers too, so a drain waits until each has been played.
import { gamePods } from '../../../agones/servers/game-pods.js';
import { isMatch } from '../../../agones/servers/game-servers.js';
import { describeMatches } from '../../../agones/games.js';
import type { ListedServer } from '../../../agones/servers/server-list.js';
import { namesOf, overrideIn } from '../../../kubernetes/client/metadata.js';
import { isUnread, seenIn } from '../../../kubernetes/client/unread.js';
import { nodes } from '../../../kubernetes/kinds/nodes.js';
import { ALLOW_DELETION } from '../../../names.js';
import { say } from '../../../output/message.js';
import { counted, someOf } from '../../../output/text.js';
import { flatEach, groupBy, prefaced, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { isIdle, isReady, oldestMatch } from '../../evidence/fleet-servers.js';
import { guardOf, settingsOf } from '../../evidence/guard.js';
import { replaceIdle } from '../../evidence/shut-down.js';
import { serversNotReady } from './servers-not-ready.js';

export const drainBlocked: Diagnosis = {
  id: 'drain-blocked',
  async find(run) {
    const placed = (await run.servers()).filter(({ node, leaving }) => node && !leaving);
    if (placed.length === 0) return [];
    const byNode = groupBy(placed, ({ node = '' }) => node);
    const all = await run.ifAllowed('whether games hold up the drain of a Node', run.all(nodes));
    const used = seenIn(all).filter(({ name }) => byNode.has(name));
    for (const { name, ready } of used) if (!ready) noteLost(run, name, byNode.get(name) ?? []);
    const hasRoom = seenIn(all).some(({ ready, beingDrained }) => ready && !beingDrained);
    const draining = used.filter(({ beingDrained }) => beingDrained);
    return flatEach(draining, ({ name }) => check(run, name, byNode.get(name) ?? [], hasRoom));
  },
};

/** Agones notices only when Kubernetes deletes the pods, which by default is after 5 minutes. */
function noteLost(run: DoctorRun, node: string, servers: ListedServer[]): void {
  const ready = servers.filter(isReady).length;
  if (ready > 0)
    run.note(
      `Node ${node} is not Ready, but Agones still gives players its ${counted(ready, 'Ready server')}, which may not answer.`,
      'lost',
    );
}

/** Whether the guard's rule is on for a server. It moves only what a GameServerSet would replace. */
async function movedByGuard(run: DoctorRun): Promise<((server: ListedServer) => boolean) | undefined> {
  if ((await settingsOf(run))?.drain !== 'enforce') return undefined;
  const covered = (await guardOf(run))?.covered.filter((each) => !overrideIn(each, ALLOW_DELETION).set);
  const names = new Set(namesOf(covered ?? []));
  return ({ set, namespace, mayBeDeleted }) => set !== undefined && names.has(namespace) && !mayBeDeleted;
}

async function check(
  run: DoctorRun,
  node: string,
  servers: ListedServer[],
  hasRoom: boolean,
): Promise<Found[]> {
  const onNode = { ...gamePods, selectors: { fieldSelector: `spec.nodeName=${node}` } };
  const [found, rule] = await Promise.all([
    run.ifAllowed('which game pods may be evicted', run.inScope(onNode)),
    run.detail("whether the guard's drain rule enforces", movedByGuard(run)),
  ]);
  const evictable = new Set(
    seenIn(found).flatMap(({ safeToEvict, serverUid }) => (safeToEvict ? serverUid : [])),
  );
  const held = servers.filter(({ uid = '' }) => !evictable.has(uid));
  const [idle, matches] = [held.filter(isIdle), held.filter(isMatch)];
  const moves = isUnread(rule) ? undefined : rule;
  const stuck = idle.filter((server) => !moves?.(server));
  if (stuck.length === 0) {
    if (idle.length > 0)
      run.note(
        `Node ${node} is cordoned, with ${counted(idle.length, 'idle server')}. The guard moves them while \`kubectl drain\` runs.`,
        'moves',
      );
    else if (matches.length > 0)
      run.note(
        `The drain of Node ${node} waits only for ${describeMatches(matches.length)} to end. The oldest began ${oldestMatch(matches)} ago.`,
        'drain',
      );
    return [];
  }

  const cannotStart = new Set((await run.causes(serversNotReady)).map(({ object }) => object));
  const obstacle = !hasRoom
    ? 'First add or uncordon a node, since no other can take their replacements.'
    : stuck.some(({ namespace, fleet }) => cannotStart.has(`Fleet/${namespace}/${fleet}`))
      ? 'First repair servers-not-ready, above, since their replacements would not start either.'
      : undefined;
  const condition = `(eq (print .status.nodeName) ${JSON.stringify(node)})`;
  const byHand = replaceIdle(stuck, { namespace: run.scope, fleet: run.fleet }, condition);
  const enforce = say(
    'To have every drain move idle servers by itself, a few at a time, set drainMode=enforce in the values of the chart of agones-guard.',
  );
  return [
    {
      severity: 'warning',
      object: `Node/${node}`,
      cause:
        `It is being drained, but nothing moves its ${counted(stuck.length, 'idle server')} (${someOf(namesOf(stuck), 3)}). ` +
        "Agones's disruption budget refuses to evict them, and new matches can still start on them." +
        (matches.length > 0 ? ` The drain also waits for ${describeMatches(matches.length)}.` : ''),
      steps: [...(obstacle ? prefaced(obstacle, byHand) : byHand), ...(moves ? [] : [enforce])],
      alike: 'idle',
    },
  ];
}
