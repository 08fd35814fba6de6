// Fleets that are really deleted while players arrive, whatever fault is in force.
import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { eventually } from '../../test/sandbox/processes.js';
import { Arrivals, finishMatch, takeReadyServer } from '../../test/support/arrivals.js';

const SERVERS = 6;
const PLAYERS = { namespace: 'games', allocate: takeReadyServer, gap: () => sleep(500), playMs: 5000 };
/** Players keep asking for this long after the deletion. */
const LATE_MS = 2500;
const GONE_WITHIN_MS = 120_000;

/** An API server that is away says nothing about a match, so each call waits for its return. */
function patient(api) {
  const retried =
    (call) =>
    async (...args) =>
      (await eventually('the API server answers', async () => ({ answer: await call(...args) }))).answer;
  return Object.fromEntries(['send', 'get', 'list', 'patch'].map((verb) => [verb, retried(api[verb])]));
}

const CASCADES = ['Background', 'Foreground', 'Orphan', 'Background', 'Foreground'];

/** One writer for each of the cascades. */
export function fleetDeletersFor(hasty, tally, isInFault) {
  const api = patient(hasty);
  const gameObjects = (plural, name) =>
    api.list(`/apis/agones.dev/v1/namespaces/games/${plural}?labelSelector=agones.dev/fleet=${name}`);
  const until = (what, statuses, ...request) =>
    eventually(what, async () => statuses.includes((await api.send(...request)).status));

  async function leftOf(name) {
    const all = await Promise.all([
      api.list('/apis/agones.dev/v1/namespaces/games/fleets'),
      gameObjects('gameserversets', name),
      gameObjects('gameservers', name),
      api.list('/api/v1/namespaces/games/pods'),
    ]);
    return all
      .flat()
      .map(({ metadata }) => metadata.name)
      .filter((each) => `${each}-`.startsWith(`${name}-`));
  }

  async function play(name, propagationPolicy) {
    const fleet = make.fleet('games', name, SERVERS);
    await until('it is created', [201, 409], 'POST', '/apis/agones.dev/v1/namespaces/games/fleets', fleet);
    await eventually(
      'it is Ready',
      async () => (await api.get(pathOf(fleet))).status.readyReplicas >= SERVERS / 2,
    );

    const players = new Arrivals(api, { ...PLAYERS, fleet: name });
    await sleep(1000);
    await until('it is deleted', [200, 404], 'DELETE', pathOf(fleet), { propagationPolicy });
    tally.fleetsDeleted++;
    tally.fleetsDeletedInFault += Number(isInFault());
    await sleep(LATE_MS);
    await players.stop();
    // An outage can swallow the answer to an allocation that landed.
    for (const { metadata } of (await gameObjects('gameservers', name)).filter(make.isMatch))
      await finishMatch(api, 'games', metadata.name).catch(({ message }) => players.lost.push(message));
    tally.fleetMatches += players.played + players.lost.length;
    tally.lost += players.lost.length;
    for (const message of players.lost) console.error(`lost: ${message}`);

    // An orphaned set is its owner's to remove.
    for (const set of propagationPolicy === 'Orphan' ? await gameObjects('gameserversets', name) : [])
      await until('its set is deleted', [200, 404], 'DELETE', pathOf(set));

    const isGone = async () => {
      const left = await leftOf(name);
      if (left.length > 0) throw new Error(left.join(' '));
      return true;
    };
    await eventually('nothing is left', isGone, GONE_WITHIN_MS, 500);
  }

  return CASCADES.map((policy, writer) => async (round) => {
    const name = `${policy.toLowerCase()}-${writer}-${round}`;
    await play(name, policy).catch(({ message }) => {
      tally.fleetsLeft++;
      console.error(`Fleet ${name}: ${message}`);
    });
  });
}
