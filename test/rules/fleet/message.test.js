import t from 'tap';
import {
  activeAutoscaler,
  admit,
  controller,
  releasedBy,
  withMetadata,
} from '../../support/offline/fake-cluster.js';
import * as make from '../../sandbox/objects.js';
import { write } from '../../support/reviews.js';

const denial = async (to, objects, fields) =>
  (await admit(write('games', 'arena', 4, to, fields), [...objects, ...controller('m')])).message;
const withPolicy = (policy) => ({
  ...activeAutoscaler('games', 'arena'),
  spec: { fleetName: 'arena', policy },
});

t.test('the whole denial', async (t) => {
  const scaler = activeAutoscaler('games', 'arena', { buffer: { bufferSize: 4, minReplicas: 4 } });
  scaler.spec.sync = { fixedInterval: { seconds: 5 } };
  const patch = 'kubectl patch fleetautoscalers arena-scaler --namespace games --type=merge -p';
  t.equal(
    await denial(1, [scaler]),
    `FleetAutoscaler arena-scaler owns the replicas of Fleet games/arena, and would undo this change from 4 to 1.
It syncs every 5s, and its policy is Buffer (bufferSize 4, minReplicas 4, maxReplicas 6).
Nothing was changed in this Fleet. If this was a slip, there is nothing to do.

1. Set the autoscaler's ceiling. This caps the Fleet at 1 replica: allocations past that fail.
     ${patch} '{"metadata":{"annotations":{"agones-guard/changed-bounds":"minReplicas=4:1,maxReplicas=6:1,bufferSize=4:1"}},"spec":{"policy":{"buffer":{"minReplicas":1,"maxReplicas":1,"bufferSize":1}}}}'
2. Later, to give the autoscaler its original bounds back:
     ${patch} '{"metadata":{"annotations":{"agones-guard/changed-bounds":null}},"spec":{"policy":{"buffer":{"minReplicas":4,"maxReplicas":6,"bufferSize":4}}}}'

To write it anyway, which lasts only until the autoscaler's next sync, set the override:
     kubectl annotate fleets arena --namespace games agones-guard/allow-replica-writes=true --overwrite
Then run your command again. The override stays until you remove it.`,
  );
});

t.test('other policies name the field to change', async (t) => {
  const counter = await denial(5, [
    withPolicy({ type: 'Counter', counter: { minCapacity: 10, maxCapacity: 90 } }),
  ]);
  t.match(counter, /Counter \(minCapacity 10, maxCapacity 90\)[^]*change spec.policy.counter/);
  t.match(
    await denial(5, [withPolicy({ type: 'Chain' })]),
    'the entry of spec.policy.chain that is in force',
  );
  t.match(await denial(5, [withPolicy({ type: 'constructor' })]), 'change spec.policy.\n');
});

t.test('the bounds for a count, and those that come back', async (t) => {
  const change = async (to, [minReplicas, maxReplicas, bufferSize], desired, record) => {
    const scaler = activeAutoscaler('games', 'arena', {
      buffer: { minReplicas, maxReplicas, bufferSize },
      desired,
    });
    const text = await denial(to, [
      withMetadata(scaler, { annotations: { 'agones-guard/changed-bounds': record } }),
    ]);
    return [...text.matchAll(/-p '(.*)'/g)].map(([, patch]) => JSON.parse(patch).spec.policy.buffer);
  };
  const [min, max] = [(minReplicas) => ({ minReplicas }), (maxReplicas) => ({ maxReplicas })];
  const both = (floor, ceiling) => ({ ...min(floor), ...max(ceiling) });
  t.same(await change(6, [3, 20, 2], 3), [min(6), both(3, 20)]);
  t.same(await change(18, [3, 20, 2], 3), [min(18), both(3, 20)]);
  t.same(await change(20, [3, 20, 2], 3), [both(20, 37), both(3, 20)]);
  t.same(await change(15, [3, 20, '50%'], 3), [both(15, 32), both(3, 20)]);
  t.same(await change(6, [undefined, 20, 2], 3), [min(6), both(null, 20)]);
  t.same(await change(9, [6, 20, 2], 6, 'minReplicas=:6'), [min(9), both(null, 20)]);
  t.same(await change(5, [3, 20, 2], 9), [max(5), both(3, 20)], 'below what demand asks for');
  t.same(
    await change(10, [30, 47, 2], 30, 'minReplicas=3:30,maxReplicas=20:47'),
    [min(10), both(3, 20)],
    'a raised floor comes down, and the ceiling stays',
  );
  t.same(await change(9, [7, 20, 2], 7, 'minReplicas=3:6'), [min(9), both(7, 20)], 'a newer setting stands');
  t.same(
    (await change(12, [2, 4, 2], 2, 'minReplicas=10:2,maxReplicas=20:2'))[1],
    both(4, 4),
    'and the floor stays under it',
  );
  t.match(await denial(6, [activeAutoscaler('games', 'arena')]), 'and raise its ceiling from 6 to 10');
});

t.test('a deploy that would wake a Fleet under a Webhook policy is told how', async (t) => {
  const review = write('games', 'arena', 0, 3, { options: { fieldManager: 'helm' } });
  const { message } = await admit(review, [withPolicy({ type: 'Webhook' }), ...controller('m')]);
  t.match(message, /arena.paused[^]*--replicas=3[^]*"fleetName":"arena"/);
});

t.test('whoever deploys the autoscaler is named', async (t) => {
  const flux = {
    'kustomize.toolkit.fluxcd.io/name': 'games',
    'kustomize.toolkit.fluxcd.io/namespace': 'ops',
  };
  for (const [metadata, who] of [
    [{ labels: flux }, 'Flux Kustomization ops/games'],
    [{ annotations: { 'argocd.argoproj.io/tracking-id': 'games:x' } }, 'Argo CD Application games'],
    [{ annotations: { 'kubectl.kubernetes.io/last-applied-configuration': '{}' } }, 'its manifest'],
    [{ managedFields: [{ operation: 'Apply' }] }, 'its manifest'],
  ]) {
    const objects = [withMetadata(activeAutoscaler('games', 'arena'), metadata)];
    const caveat = `\n   The next deploy undoes this patch or conflicts with it, so change`;
    t.match(await denial(3, objects), `}}}}'${caveat} minReplicas in spec.policy.buffer in ${who} too.\n2. `);
    t.match(await denial(0, objects), `--replicas=0${caveat} spec.fleetName in ${who} too.\n2. `);
  }
});

t.test('a write of 0 pauses every autoscaler, and deletes none', async (t) => {
  const objects = ['a', 'b'].map((name) => activeAutoscaler('games', 'arena', { name }));
  t.match(await denial(0, objects), /also named by b[^]*patch fleetautoscalers a b .*"arena.paused"/);
  for (const fieldManager of [undefined, 'helm', 'kubectl-client-side-apply'])
    t.notMatch(await denial(0, objects, { options: { fieldManager } }), 'kubectl delete');
});

t.test('an override that does not count is explained', async (t) => {
  const key = 'agones-guard/allow-replica-writes';
  const text = (metadata) => denial(5, [activeAutoscaler('games', 'arena')], { metadata });
  t.match(await text({ annotations: { [key]: 'yes' } }), `${key} is "yes". It counts only as "true".`);
  t.match(await text({ labels: { [key]: 'true' } }), `${key} is set as a label.`);
});

t.test('a manifest that opts out would undo the first step, and is told so', async (t) => {
  const metadata = { annotations: { 'agones-guard/keep-replicas': 'false' } };
  t.match(
    await denial(5, [activeAutoscaler('games', 'arena')], { metadata, options: { fieldManager: 'bot' } }),
    /keep-replicas=true --overwrite\n +If its manifest sets that annotation to "false", change it there/,
  );
});

t.test('Argo CD needs both settings', async (t) => {
  const text = await denial(5, [activeAutoscaler('games', 'arena')], {
    options: { fieldManager: 'argocd-controller' },
  });
  t.match(text, /ignoreDifferences[^]*\/spec\/replicas[^]*RespectIgnoreDifferences=true/);
});

t.test('a Schedule that has ended is dropped first, and the next denial has the rest', async (t) => {
  const chain = [{ id: 'launch', ...make.schedule(-2, -1) }, make.autoscaler().spec.policy];
  t.match(
    await denial(5, [withPolicy({ type: 'Chain', chain })]),
    /\n1\. Agones refuses.*\n.*drops "launch".*\n +kubectl patch .*\n +Then run your command again, for the remaining/,
  );
});

t.test('every writer, policy and count keeps to 14 lines and to plain commands', async (t) => {
  const release = releasedBy('game', 'games');
  const webhook = { type: 'Webhook' };
  const policies = [
    make.autoscaler().spec.policy,
    webhook,
    { type: 'Chain', chain: [make.schedule(-1, 1), webhook] },
    { type: 'Chain', chain: [make.schedule(-2, -1), webhook] },
  ];
  const writers = [
    '',
    'kubectl-replace',
    'kubectl-client-side-apply',
    'helm',
    'flux',
    'argocd-controller',
    'bot',
  ];
  const metadata = {
    annotations: {
      ...release,
      'agones-guard/keep-replicas': 'false',
      'agones-guard/allow-replica-writes': 'yes',
    },
    managedFields: [{ manager: 'flux', operation: 'Apply' }],
  };
  const faults = [];
  for (const policy of policies)
    for (const names of [['a'], ['a', 'b']])
      for (const fieldManager of writers)
        for (const [from, to] of [
          [0, 3],
          [4, 0],
          [4, 9],
        ]) {
          const scalers = names.map((name) =>
            withMetadata(withPolicy(policy), { name, annotations: release }),
          );
          const review = write('games', 'arena', from, to, { metadata, options: { fieldManager } });
          const { message } = await admit(review, [...scalers, ...controller('m')]);
          const commands = message.match(/^ {5}(kubectl|helm) .*/gm).map((line) => line.trim());
          const isPlain = (line) =>
            !line.includes(' | ') && (line.length <= 130 || line.startsWith('kubectl patch'));
          if (message.split('\n').length > 14 || !commands.every(isPlain)) faults.push(message);
        }
  t.same(faults, []);
});
