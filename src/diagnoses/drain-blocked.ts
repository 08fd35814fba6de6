// Agones's disruption budget covers idle servers too, so a drain waits until each has been played.
import { gamePods } from '../agones/game-pods.js';
import { isMatch } from '../agones/game-servers.js';
import { describeMatches } from '../agones/games.js';
import type { ListedServer } from '../agones/server-list.js';
import { namesOf } from '../cluster/metadata.js';
import { isUnread, seenIn } from '../cluster/unread.js';
import { nodes } from '../kubernetes/nodes.js';
import { say } from '../output/message.js';
import { counted, someOf } from '../output/text.js';
import { flatEach, groupBy, type Diagnosis, type DoctorRun, type Found } from './diagnosis.js';
import { isIdle, oldestMatch } from './games.js';
import { settingsOf } from './guard.js';
import { replaceIdle } from './idle-servers.js';

export const drainBlocked: Diagnosis = {
  id: 'drain-blocked',
  async find(run) {
    const placed = (await run.servers()).filter(({ node, leaving }) => node && !leaving);
    if (placed.length === 0) return [];
    const byNode = groupBy(placed, ({ node = '' }) => node);
    const all = await run.ifAllowed('whether games hold up the drain of a Node', run.all(nodes));
    const draining = seenIn(all).filter(({ name, beingDrained }) => beingDrained && byNode.has(name));
    return flatEach(draining, ({ name }) => check(run, name, byNode.get(name) ?? []));
  },
};

async function check(run: DoctorRun, node: string, servers: ListedServer[]): Promise<Found[]> {
  const onNode = { ...gamePods, selectors: { fieldSelector: `spec.nodeName=${node}` } };
  const [found, settings] = await Promise.all([
    run.ifAllowed('which game pods may be evicted', run.inScope(onNode)),
    run.detail("whether the guard's drain rule enforces", settingsOf(run)),
  ]);
  const evictable = new Set(
    seenIn(found).flatMap(({ safeToEvict, serverUid }) => (safeToEvict ? serverUid : [])),
  );
  const held = servers.filter(({ uid = '' }) => !evictable.has(uid));
  const [idle, matches] = [held.filter(isIdle), held.filter(isMatch)];
  // The rule moves only what a GameServerSet would replace.
  const moves = !isUnread(settings) && settings?.drain === 'enforce';
  const stuck = idle.filter(({ set }) => !moves || !set);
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

  const rule = say(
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
      steps: [
        ...replaceIdle(
          stuck,
          { namespace: run.scope, fleet: run.fleet },
          `(eq (print .status.nodeName) ${JSON.stringify(node)})`,
        ),
        ...(moves ? [] : [rule]),
      ],
      alike: 'idle',
    },
  ];
}
