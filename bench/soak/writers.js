// Steady writers. Each is alone in changing its own objects, so it knows what the cluster held.
import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf } from '../../test/sandbox/http.js';
import * as make from '../../test/sandbox/objects.js';
import { fleetPath } from '../../test/support/cluster.js';
import { tryDeletingUnder } from './drains.js';

const DRY_RUN = { dryRun: ['All'] };

/** `check(what, shouldBeDenied, send)` sends a request, and scores its verdict. */
export function writersFor(api, check, record) {
  const scale = (name, replicas, query = '') =>
    api.send('PATCH', fleetPath('games', name) + query, { spec: { replicas } });
  const tryDeleting = (name) => api.send('DELETE', `/api/v1/namespaces/${name}`, DRY_RUN);
  const create = (object) =>
    api.create(object).catch((error) => error.status === 409 || Promise.reject(error));

  return [
    (round) => check('a Fleet with no autoscaler', false, () => scale('free', 1 + (round % 2))),
    () => check('a Fleet with an autoscaler', true, () => scale('owned', 5)),
    () => check('an empty namespace', false, () => tryDeleting('empty')),
    () => check('a namespace with games', true, () => tryDeleting('games')),

    () =>
      check('a CRD', true, () =>
        api.send(
          'DELETE',
          '/apis/apiextensions.k8s.io/v1/customresourcedefinitions/fleets.agones.dev',
          DRY_RUN,
        ),
      ),
    () => check('an idle Fleet', false, () => api.send('DELETE', fleetPath('games', 'owned'), DRY_RUN)),

    async () => {
      const sent = performance.now();
      const { status, body } = await scale('kept', 5, '?fieldManager=operator&dryRun=All');
      if (status === 200) record('kept', body.spec.replicas === 2, sent);
    },

    // A player, whose server, pod, node and account someone tries to delete in mid-match.
    async () => {
      const servers = await api.list(
        '/apis/agones.dev/v1/namespaces/games/gameservers?labelSelector=agones.dev/fleet=played',
      );
      // A round that an outage cut short has left its match.
      const isReady = ({ metadata, status }) => status.state === 'Ready' && !metadata.deletionTimestamp;
      const server = servers.find(make.isMatch) ?? servers.find(isReady);
      await api.patch(pathOf(server), make.setState(server, 'Allocated'));
      await tryDeletingUnder(api, check, server);
      await sleep(500);
      const [now, pod] = await Promise.all(
        [pathOf(server), `/api/v1/namespaces/games/pods/${server.metadata.name}`].map(api.get),
      );
      record('matches', now && make.isMatch(now) && pod && !pod.metadata.deletionTimestamp);
      await api.patch(pathOf(server), { status: { state: 'Shutdown' } });
    },

    // Moving the bounds makes the stand-in's autoscaler write.
    (round) =>
      api.patch(pathOf(make.autoscaler('games', 'scaled')), {
        spec: { policy: { buffer: { minReplicas: 2 + (round % 3) } } },
      }),

    async () => {
      const scaler = make.autoscaler('games', 'toggled');
      await create(scaler);
      await api.patch(`${pathOf(scaler)}/status`, { status: { ableToScale: true, desiredReplicas: 2 } });
      await sleep(200);
      await check('a Fleet that has just got an autoscaler', true, () => scale('toggled', 5, '?dryRun=All'));
      await api.delete(pathOf(scaler));
      await check('a Fleet that has just lost its autoscaler', false, () =>
        scale('toggled', 5, '?dryRun=All'),
      );
    },

    async () => {
      const clientConfig = { service: { name: 'hook', namespace: 'toggled' } };
      const blocker = make.webhookConfiguration('Validating', 'toggled', {
        name: 'toggled.agones.dev',
        clientConfig,
      });
      await create(blocker);
      await sleep(200);
      await check('a namespace that has just got a blocker', true, () => tryDeleting('toggled'));
      await api.delete(pathOf(blocker));
      await check('a namespace that has just lost its blocker', false, () => tryDeleting('toggled'));
    },
  ];
}
