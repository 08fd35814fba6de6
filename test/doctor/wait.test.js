// When `wait` is done, and what it says it waits for. test/e2e/doctor/serving.test.js runs the command.
import t from 'tap';
import { withinOwnRights } from '../../dist/doctor/restricted-api.js';
import { fleetServers } from '../../dist/doctor/evidence/fleet-servers.js';
import { DoctorRun } from '../../dist/doctor/run.js';
import { progressOf } from '../../dist/doctor/serving/rollout-progress.js';
import { fakeApi } from '../support/offline/fake-cluster.js';
import { fleet, scaler } from './world.js';

async function progress(objects, unreachable = new Map()) {
  const [each] = await fleetServers(new DoctorRun(fakeApi(objects), 'games', 'games', 'arena'));
  return progressOf({ ...each, unreachable }, Date.now());
}
const arena = (replicas, sets, image) => fleet('arena', replicas, sets, { image });

t.test('it is done only once the current template has shown that it works', async (t) => {
  for (const [objects, state, text, oldMatches = 0] of [
    [arena(2, { v1: ['Ready', 'Ready'] }), 'ready', 'has 2 Ready servers'],
    [arena(3, { v1: ['Allocated', 'Reserved'], v2: ['Ready'] }), 'ready', 'has 1 Ready server', 2],
    [arena(2, { v1: ['Allocated'], v2: ['Allocated'] }), 'ready', 'runs 1 match', 1],
    [arena(0, { v1: ['Allocated'] }, 'v2'), 'parked', 'no autoscaler scales it', 1],
    [arena(2, { v1: ['Ready', 'Ready'] }, 'v2'), 'waiting', 'to make a GameServerSet'],
    [arena(2, { v1: ['Ready', 'Ready'], v2: [] }), 'waiting', '0 of 2 Ready'],
    [arena(2, { v1: ['Ready'], v2: ['Ready', 'Scheduled'] }), 'waiting', '1 of 2 Ready'],
    [arena(2, { v1: ['Ready', 'Shutdown'] }), 'waiting', '1 of 2 Ready'],
    [arena(2, { v1: [], v2: ['Ready', 'Ready'] }, 'v1'), 'waiting', '0 of 2 Ready'],
    [
      arena(1, { v1: ['Allocated'], v2: [] }),
      'waiting',
      'count of 1 is filled by 1 match on older builds',
      1,
    ],
    [
      [...arena(0, { v1: [] }), scaler('arena', undefined, { able: false })],
      'waiting',
      'arena-scaler to scale it',
    ],
  ])
    t.match(await progress(objects), { state, text, oldMatches }, text);
  const exited = new Map([['arena-v1-0', 'game-exited']]);
  t.match(await progress(arena(1, { v1: ['Ready'] }), exited), { state: 'waiting', ready: 0 });
  t.match(await progress(arena(1, { v1: ['Allocated'] }), exited), {
    state: 'waiting',
    text: 'a match that players can reach',
    oldMatches: 0,
  });
});

t.test('a change that only adds a false, a 0 or an empty value is a new build too', async (t) => {
  for (const [pod, state] of [
    [{ automountServiceAccountToken: false }, 'waiting'],
    [{ securityContext: { runAsUser: 0 } }, 'waiting'],
    [{ securityContext: {} }, 'waiting'],
    [{ nodeSelector: { games: '' } }, 'waiting'],
    [{ hostname: '0' }, 'waiting'],
    [{ hostNetwork: false, tolerations: [], nodeSelector: {}, affinity: null }, 'ready'],
  ]) {
    const objects = structuredClone(arena(1, { v1: ['Ready'] }));
    Object.assign(objects[0].spec.template.spec.template.spec, pod);
    t.equal((await progress(objects)).state, state, JSON.stringify(pod));
  }
});

t.test('the set of an earlier Fleet of the same name is not the current one', async (t) => {
  const objects = arena(1, { v1: ['Ready'] });
  objects[0].metadata.uid = 'new';
  objects[1].metadata.ownerReferences[0].uid = 'old';
  t.equal((await progress(objects)).state, 'waiting');
});

t.test("monitor's client asks once for each right, and sends only what it may", async (t) => {
  const sent = [];
  let isDown = true;
  const api = withinOwnRights({
    async send({ verb, resource, namespace = '', body }) {
      const asked = body?.spec.resourceAttributes;
      if (asked && isDown) throw new Error('down');
      sent.push(asked ? `may ${asked.resource}` : `${verb} ${resource.plural} ${namespace}`);
      return { body: { status: { allowed: asked?.resource === 'pods' || asked?.namespace === 'own' } } };
    },
  });
  const list = (plural, namespace) => api.send({ verb: 'list', resource: { group: '', plural }, namespace });
  await list('pods', 'a');
  isDown = false;
  for (const namespace of ['a', 'b']) await list('pods', namespace);
  for (const round of [1, 2])
    await t.rejects(list('secrets', 'a'), { problem: 'forbidden' }, `round ${round}`);
  await list('secrets', 'own');
  t.same(sent, [
    'list pods a',
    'may pods',
    'list pods a',
    'list pods b',
    'may secrets',
    'may secrets',
    'may secrets',
    'list secrets own',
  ]);
});
