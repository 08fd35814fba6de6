// Text from the cluster stays text: in commands run by a real shell, in logs, in Events and on a terminal.
import { existsSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { commandsIn, startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, exists, fleetPath, leftovers } from '../../support/cluster.js';
import { follow } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
const NAMES = [
  '$(touch ran)',
  "'; touch ran; '",
  '`touch ran`',
  '--all',
  'a,b c,',
  'line\nkubectl delete ns default',
  '\u001b[2J\u009b\u202e',
  "immutable'\n",
];
const RAW_CONTROL = /[^\P{Cc}\n]|\p{Cf}/u;
const ran = () => existsSync(path.join(plane.folder, 'ran'));

await agones.install();
await agones.addNodes(1);
await guard.install();
await agones.addFleet('games', 'immutable', { buffer: {} });

t.test('a Fleet named "immutable", written by a hostile field manager and user', async (t) => {
  const denial = await denied(plane, 'kubectl scale fleet immutable --namespace games --replicas=3');
  t.notMatch(denial, /immutable/i, 'which would make Flux recreate it');
  await follow(plane, denial);

  const stranger = plane.client(plane.token, {
    'impersonate-user': '$(touch ran)\u009b',
    'impersonate-group': 'system:masters',
  });
  const url = `${fleetPath('games', 'immutable')}?fieldManager=${encodeURIComponent('x"; touch ran #')}`;
  const { body } = await stranger.send('PATCH', url, { spec: { replicas: 6 } });
  t.equal(commandsIn(body.message).length, 2);
  const event = await eventually('there is an Event', async () =>
    (await api.list('/api/v1/namespaces/games/events')).find(({ message }) => message.includes('touch')),
  );
  t.notMatch(event.message, /\p{Cc}/u);
});

t.test('the largest Fleet that etcd stores, with __proto__ and constructor as keys, is judged', async (t) => {
  const big = make.fleet('games', 'big', 2);
  big.spec.template.metadata = JSON.parse(
    `{"annotations": {"__proto__": "x", "constructor": "y", "pad": "${'x'.repeat(1_570_000)}"}}`,
  );
  agones.idle = true;
  await api.create(big);
  const more = { spec: { template: { metadata: { annotations: { more: 'x'.repeat(3000) } } } } };
  t.match(await api.send('PATCH', fleetPath('games', 'big'), more), { text: /request is too large/ });
  const scaler = await api.create(make.autoscaler('games', 'big'));
  await api.patch(
    `/apis/autoscaling.agones.dev/v1/namespaces/games/fleetautoscalers/${scaler.metadata.name}/status`,
    { status: { ableToScale: true, desiredReplicas: 2 } },
  );
  t.match(await api.send('PATCH', fleetPath('games', 'big'), { spec: { replicas: 5 } }), {
    status: 403,
    text: /big-scaler owns/,
  });
  await api.delete(fleetPath('games', 'big'));
  agones.idle = false;
});

t.test('the printed override reaches a RoleBinding of any name, and no other', async (t) => {
  const match = await agones.allocate('games', 'immutable');
  const bindings = '/apis/rbac.authorization.k8s.io/v1/namespaces/games/rolebindings';
  const names = ['a=b', 'a-', '--all', 'a,b c', '$(touch ran)'];
  for (const name of names)
    await api.create(make.roleBinding('games', name, 'agones-sdk', 'system:serviceaccount:games:agones-sdk'));
  for (const name of names) {
    const remove = () => api.send('DELETE', `${bindings}/${encodeURIComponent(name)}`);
    const { status, body } = await remove();
    t.equal(status, 403, name);
    await plane.must(commandsIn(body.message).at(-1));
    t.equal((await remove()).status, 200, name);
  }
  t.same(
    (await api.list(bindings)).filter(
      ({ metadata }) => metadata.annotations?.['agones-guard/allow-deletion'],
    ),
    [],
  );
  await agones.endMatch(match);
});

t.test('hostile RBAC names, release names and owners', async (t) => {
  // Each takes a command of its own, and there are more of them than a denial has lines.
  const hostile = NAMES.flatMap((name) => ['', 1, 2, 3, 4, 5].map((ending) => name + ending));
  for (const name of hostile) await api.create(make.clusterRole(name, [], { chart: 'agones-1.0.0' }));
  const annotations = {
    'meta.helm.sh/release-name': '--dry-run; touch ran',
    'meta.helm.sh/release-namespace': 'agones-system',
    'argocd.argoproj.io/tracking-id': NAMES.slice(5).join(' '),
  };
  await api.patch('/apis/apps/v1/namespaces/agones-system/deployments/agones-controller', {
    metadata: { annotations },
  });
  const roles = async () =>
    (await api.list('/apis/rbac.authorization.k8s.io/v1/clusterroles')).map(({ metadata }) => metadata.name);
  const before = await roles();

  const denial = await denied(plane, 'kubectl delete namespace agones-system');
  t.match(denial, /Suspend Argo CD Application line\\u\{a\}kubectl/);
  for (const text of [
    denial,
    (await plane.sh('agones-guard plan agones-system')).stdout,
    (await plane.sh('agones-guard plan agones-system -o json')).stdout,
  ]) {
    t.notMatch(text, RAW_CONTROL);
  }
  await follow(plane, (await plane.sh(/agones-guard plan .*/.exec(denial)[0])).stdout);
  t.notOk(await exists(api, 'agones-system'));
  t.same(await leftovers(plane), []);
  t.same(
    await roles(),
    before.filter((name) => !hostile.includes(name) && !/^agones-(?!guard)/.test(name)),
    'just those roles went',
  );
  t.notOk(ran());
});
