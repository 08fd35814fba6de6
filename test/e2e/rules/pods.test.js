// What a match runs on: its pod, its account and its Node. Then the guard's own right to delete, and what is
// refused while it is down.
import t from 'tap';
import { commandsIn, startSandbox, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, fleetPath } from '../../support/cluster.js';
import { follow } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await agones.addNodes(2);
const ODD_USER = `o'brien "ops" <\\>`;
await guard.install({
  helm: 'helm',
  values: { exemptUsers: ['node-manager', ODD_USER] },
});

const SERVERS = '/apis/agones.dev/v1/namespaces/games/gameservers';
const server = (name) => api.get(`${SERVERS}/${name}`);
const as = (user) => `--as='${user}' --as-group=system:masters`;
const tryOut = (request) => plane.sh(`kubectl ${request} --dry-run=server`);
const endMatch = (name) => api.patch(`${SERVERS}/${name}`, { status: { state: 'Shutdown' } });
const startMatch = async (fleet) => {
  await agones.allocate('games', fleet);
  return (await api.list(`${SERVERS}?labelSelector=agones.dev/fleet=${fleet}`)).find(make.isMatch);
};

await plane.must('kubectl cordon node-2');
await agones.addFleet('games', 'arena', { replicas: 2 });
await plane.must('kubectl uncordon node-2');
const match = (await startMatch('arena')).metadata.name;

t.test("neither a person nor a pipeline may delete a match's pod, and controllers may", async (t) => {
  const deletion = `delete pod ${match} --namespace games`;
  t.match(
    await denied(plane, `kubectl ${deletion}`),
    /"pods.agones-guard.internal".* has a match in progress/,
  );
  await denied(plane, `kubectl ${deletion} ${as('system:admin')}`);
  await denied(plane, `kubectl ${deletion} ${as('system:serviceaccount:ci:pipeline')}`);
  await guard.logged({ rule: 'pod', user: 'system:serviceaccount:ci:pipeline' });
  const before = guard.lines.length;
  for (const user of [
    'system:node:x',
    'system:kube-scheduler',
    'system:serviceaccount:agones-system:agones-controller',
    'eks:node-manager',
    'node-manager',
  ])
    t.match(await tryOut(`${deletion} ${as(user)}`), { code: 0 }, user);
  t.equal(guard.lines.length, before, 'none of them reaches the guard');
});

t.test("the guard's account may not delete a match, whoever holds its token", async (t) => {
  const own = '--as=system:serviceaccount:agones-guard:agones-guard';
  await eventually('the policy is in force', async () =>
    /may not delete a GameServer that has a match/.test(
      (await tryOut(`delete gameserver ${match} --namespace games ${own}`)).stderr,
    ),
  );
  const idle = (await api.list(SERVERS)).find((each) => !make.isMatch(each));
  t.match(await tryOut(`delete gameserver ${idle.metadata.name} --namespace games ${own}`), { code: 0 });
});

t.test('a Node under a match is denied, and the printed drain waits for the match', async (t) => {
  for (const user of [
    'system:cloud-controller-manager',
    'system:serviceaccount:kube-system:node-controller',
    'node-manager',
  ])
    t.match(await tryOut(`delete node node-1 ${as(user)}`), { code: 0 }, user);
  t.match(await tryOut('delete node node-2'), { code: 0 });
  await denied(plane, `kubectl delete node node-1 ${as('system:serviceaccount:ci:pipeline')}`);
  const [drain, deletion] = stepsIn(await denied(plane, 'kubectl delete node node-1'));
  const [wait] = stepsIn(await denied(plane, `kubectl delete pod ${match} --namespace games`));

  const running = Promise.all([plane.sh(drain), plane.sh(wait)]);
  await guard.logged({ decision: 'moved' });
  await guard.logged({ decision: 'waiting', code: 'match-in-progress' });
  t.ok(make.isMatch(await server(match)));
  await endMatch(match);
  t.match(await running, [{ code: 0, stderr: `games/${match} has a match in progress` }, { code: 0 }]);
  await plane.must(deletion);
  await eventually('two servers are Ready again', async () => {
    const servers = await api.list(SERVERS);
    return servers.length === 2 && servers.every(({ status }) => status.state === 'Ready');
  });
  t.same(
    (await api.list(SERVERS)).map(({ status }) => status.nodeName),
    ['node-2', 'node-2'],
  );
  t.match(await api.list('/api/v1/namespaces/games/events?fieldSelector=source=agones-guard,type=Normal'), [
    { reason: 'ServerMoved', involvedObject: { kind: 'GameServer' }, message: /off node node-1/ },
  ]);
});

t.test(
  "a match's account and binding are denied, and the steps drain only the Fleets that use them",
  async (t) => {
    await api.create(make.serviceAccount('games', 'own'));
    const fleet = make.fleet('games', 'duel', 1);
    const { template } = fleet.spec.template.spec;
    fleet.spec.template = {
      spec: {
        ...fleet.spec.template.spec,
        template: { spec: { ...template.spec, serviceAccountName: 'own' } },
      },
    };
    await api.create(fleet);
    await api.create(make.autoscaler('games', 'duel'));
    await eventually(
      'it has a server',
      async () => (await api.get(fleetPath('games', 'duel'))).status?.readyReplicas > 0,
    );
    await startMatch('duel');
    t.match(await tryOut('delete serviceaccount agones-sdk --namespace games'), { code: 0 });

    const other = (await startMatch('arena')).metadata.name;
    const binding = await denied(
      plane,
      `kubectl delete rolebinding agones-sdk-access --namespace games ${as('system:serviceaccount:ci:pipeline')}`,
    );
    t.match(stepsIn(binding)[0], /^kubectl delete fleets arena --namespace/);
    await plane.must(commandsIn(binding).at(-1));
    t.match(await tryOut('delete rolebinding agones-sdk-access --namespace games'), {
      code: 0,
      stderr: /allowed by the override/,
    });
    await endMatch(other);

    await follow(plane, await denied(plane, 'kubectl delete serviceaccount own --namespace games'));
    t.equal(await api.get('/api/v1/namespaces/games/serviceaccounts/own'), undefined);
    t.equal((await api.get(fleetPath('games', 'arena'))).spec.replicas, 2);
  },
);

t.test('while the guard is down, what the request alone shows to be dangerous is refused', async (t) => {
  const { name, ownerReferences } = (await startMatch('arena')).metadata;
  await api.create(
    make.fleet('games', 'locked', 0, { annotations: { 'agones-guard/allow-deletion': ' False' } }),
  );
  const one = `gameserver ${name} --namespace games`;
  const DANGEROUS = [
    one,
    'fleet locked --namespace games',
    'crd gameservers.agones.dev',
    'namespace agones-system',
  ];
  const before = guard.lines.length;
  for (const object of DANGEROUS) await denied(plane, `kubectl delete ${object} --dry-run=server`);
  await guard.logged({ rule: 'namespace', decision: 'deny' });
  t.equal(guard.lines.slice(before).filter(({ dryRun }) => dryRun).length, 4, 'each is judged once');

  await guard.stopReplicas();
  await eventually('it has an idle server', async () =>
    (await api.list(SERVERS)).some((each) => !make.isMatch(each)),
  );
  const idle = (await api.list(SERVERS)).find((each) => !make.isMatch(each)).metadata.name;
  for (const request of [
    'fleet arena --namespace games',
    `gameserverset ${ownerReferences[0].name} --namespace games`,
    `gameserver ${idle} --namespace games`,
    `pod ${name} --namespace games`,
    'namespace games',
    `${one} ${as('system:serviceaccount:agones-system:agones-controller')}`,
  ])
    t.match(await tryOut(`delete ${request}`), { code: 0 }, request);
  t.equal((await api.send('DELETE', `${SERVERS}/${name}?dryRun=All`)).status, 500, 'with no options');
  for (const object of DANGEROUS) {
    t.match(
      await tryOut(`delete ${object}`),
      { code: 1, stderr: /failed calling webhook "required-/ },
      object,
    );
    t.match(await tryOut(`delete ${object} ${as('node-manager')}`), { code: 0 }, 'by an exempt user');
    await plane.must(`kubectl annotate ${object} agones-guard/allow-deletion=True --overwrite`);
    t.match(await tryOut(`delete ${object}`), { code: 0 }, 'with the override');
  }
});
