// Deleting a large Fleet that has no match. The guard has to prove that, alone and beside other Fleets' matches.
import { pathOf } from '../test/sandbox/http.js';
import * as make from '../test/sandbox/objects.js';
import { fleetPath } from '../test/support/cluster.js';
import { tryDeleting } from './burst.js';
import { inParallel, SERVERS_EACH } from './cluster.js';
import { reportCounts, serverOf } from './games.js';
import { scaled } from './options.js';
import { median, timed, upTo } from './statistics.js';
import { untilQuiet } from './usage.js';

export const OTHER_MATCHES = scaled(2000, 16);
/** Each of these Fleets keeps some idle servers, as a healthy one does. */
const MATCHES_EACH = 8;
export const FLEETS_WITH_MATCHES = OTHER_MATCHES / MATCHES_EACH;
const ROUNDS = [scaled(30, 3), 6000];

async function setMatches(cluster, playing) {
  const { plane, api, sets } = cluster;
  if (playing === (cluster.playing ?? false)) return;
  await inParallel(FLEETS_WITH_MATCHES, async (index) => {
    const set = sets[`fleet-${index}`];
    for (let server = 0; server < MATCHES_EACH; server++)
      await api.patch(pathOf(serverOf(set, server)), { status: { state: playing ? 'Allocated' : 'Ready' } });
    for (const object of [set, make.fleet('games', `fleet-${index}`)])
      await reportCounts(api, object, SERVERS_EACH, playing ? MATCHES_EACH : 0);
  });
  cluster.playing = playing;
  await untilQuiet(plane.apiServer, scaled(5000, 0));
}

/** The first request warms up, and is neither checked nor timed. */
async function medianOf(send, isRight) {
  await send();
  const samples = [];
  for (const round of upTo(...ROUNDS)) {
    let answer;
    samples[round] = await timed(async () => (answer = await send()));
    if (!isRight(answer))
      throw new Error(
        `wrong verdict: ${answer.status} ${answer.headers.warning ?? answer.text.slice(0, 300)}`,
      );
  }
  return { ms: median(samples), sent: samples.length };
}

/** Gives the median in milliseconds. `besideMatches` says whether the other Fleets have their matches. */
export async function measureIdleFleet(cluster, besideMatches) {
  const { api, replica } = cluster;
  await setMatches(cluster, besideMatches);
  const proofs = () => replica.metric('agones_guard_decisions_total{rule="match",decision="allow"}');
  const before = await proofs();
  const { ms, sent } = await medianOf(
    () => api.send('DELETE', fleetPath('games', 'idle'), { dryRun: ['All'] }),
    ({ status, headers }) => status === 200 && !headers.warning,
  );
  if ((await proofs()) - before < sent) throw new Error('deletions passed that the guard had not judged');
  return ms;
}

/** A denial counts the matches that it protects, so it takes longer where there are many. */
export async function measureCrowdedNamespace(cluster) {
  await setMatches(cluster, true);
  const { ms } = await medianOf(
    () => tryDeleting(cluster.api, 'games'),
    ({ status }) => status === 403,
  );
  return ms;
}
