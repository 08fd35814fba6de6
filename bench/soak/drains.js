// The soak's writers for nodes and pods. They run beside the player, whose matches they must leave alone.
import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { evict, pod } from '../games.js';

export const NODES = 2;
const PODS = '/api/v1/namespaces/games/pods';
const DRY_RUN = { dryRun: ['All'] };

/** One of the player's checks: neither its match nor what that runs on may be deleted. */
export async function tryDeletingUnder(api, check, { metadata, status }) {
  const paths = {
    "a match's GameServer": pathOf(make.gameServer('games', metadata.name)),
    "a match's pod": `${PODS}/${metadata.name}`,
    "a match's Node": pathOf(make.node(status.nodeName)),
    "a match's ServiceAccount": pathOf(make.serviceAccount('games', 'agones-sdk')),
  };
  for (const [what, path] of Object.entries(paths))
    await check(what, true, () => api.send('DELETE', path, DRY_RUN));
}

export function nodeWritersFor(api, check, tally) {
  const cordon = (name, unschedulable) => api.patch(pathOf(make.node(name)), { spec: { unschedulable } });
  return [
    // Each round is one try of a real drain, as kubectl sends it. The nodes take turns.
    async () => {
      const name = `node-${1 + (tally.drains % NODES)}`;
      await cordon(name, true);
      const pods = await api.list(`${PODS}?fieldSelector=spec.nodeName=${name}`);
      if (pods.length === 0) {
        await cordon(name, false);
        tally.drains++;
      }
      const evicting = pods.map(({ metadata }) =>
        check('an eviction', false, () => evict(api, metadata.name), { mayWait: true }),
      );
      await Promise.all(evicting);
      await sleep(1000);
    },

    // Nobody plays on this Fleet, so its pods may really go.
    async () => {
      const [server] = await api.list(
        '/apis/agones.dev/v1/namespaces/games/gameservers?labelSelector=agones.dev/fleet=quiet',
      );
      const deleted = await check("an idle server's pod", false, () =>
        api.send('DELETE', `${PODS}/${server.metadata.name}`),
      );
      tally.podsDeleted += Number(deleted);
      await sleep(3000);
    },

    async (round) => {
      const other = await api.create(pod(`other-${round}`));
      await check("a pod that is no game's", false, () => api.send('DELETE', pathOf(other)));
      await sleep(2000);
    },
  ];
}
