// The commands that `doctor` prints when players get no server, with pods and nodes, and a match in every Fleet.
import t from 'tap';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { diagnose, fleetPath, textOf, TEN_MINUTES_ON } from '../../support/cluster.js';
import { repair } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await agones.addNodes(2);

const serversOf = (fleet) =>
  api.list(`/apis/agones.dev/v1/gameservers?labelSelector=agones.dev/fleet=${fleet}`);
const namesOf = (servers) => servers.map(({ metadata }) => metadata.name);
const named = (id, fleet, variables) =>
  eventually(`doctor names ${id}`, async () => (await diagnose(plane, `--fleet ${fleet}`, variables)).of(id));
const untilHealthy = (fleet) =>
  eventually(`${fleet} is healthy`, async () => (await diagnose(plane, `--fleet ${fleet}`)).code === 0);
const isMatch = async (path) => make.isMatch(await api.get(path));

/** Unlike `repair`, this brings no players, who would take the idle servers that are to go. */
async function run({ commands }) {
  for (const command of commands) await plane.must(command);
}

async function playing(name, options, namespace = 'games') {
  await agones.addFleet(namespace, name, options);
  return agones.allocate(namespace, name);
}

t.test('fleet-full: the raise gives players a server, and can be undone', async (t) => {
  const scaler = make.autoscaler('games', 'full', { bufferSize: 1, minReplicas: 1, maxReplicas: 1 });
  const match = await playing('full', { replicas: 1 });
  const chain = [{ id: 'usual', ...scaler.spec.policy }];
  for (const policy of [scaler.spec.policy, { type: 'Chain', chain }]) {
    await api.create({ ...scaler, spec: { fleetName: 'full', policy } });
    const { steps } = await named('fleet-full', 'full');
    await run(steps[0]);
    await eventually(
      'one is Ready',
      async () => (await api.get(fleetPath('games', 'full'))).status.readyReplicas > 0,
    );
    await run(steps[1]);
    t.has((await api.get(pathOf(scaler))).spec.policy, policy);
    await agones.untilSettled('games', 'full');
    await api.delete(pathOf(scaler));
  }
  t.ok(await isMatch(match));
  t.match(await plane.sh('agones-guard doctor --fleet typo'), { code: 2, stderr: /no Fleet typo/ });
});

t.test('rollout-stalled: a broken build is called off, and a crowded Fleet gets room', async (t) => {
  const path = fleetPath('games', 'rolling');
  const matches = [await playing('rolling', { replicas: 3 }), await agones.allocate('games', 'rolling')];
  const { template } = (await api.get(path)).spec;
  await api.patch(path, make.withImage('broken-2'));
  const broken = await named('rollout-stalled', 'rolling');
  t.match(broken.cause, /ImagePullBackOff.*still get the old build \(game\)/);
  await run(broken.steps[1]);
  t.match((await api.get(path)).spec.template, template);
  await untilHealthy('rolling');

  await api.patch(path, { spec: { ...make.withImage('game-2').spec, replicas: 1 } });
  await run((await named('rollout-stalled', 'rolling')).steps[0]);
  await untilHealthy('rolling');
  t.equal((await api.get(path)).spec.replicas, 3);
  t.same(await Promise.all(matches.map(isMatch)), [true, true]);
});

t.test('rollout-stalled: old idle servers that stay are scaled away', async (t) => {
  const match = await playing('stuck', { replicas: 3 });
  const [old] = await api.list('/apis/agones.dev/v1/gameserversets?labelSelector=agones.dev/fleet=stuck');
  // With nothing to roll it on, a Fleet that has its new set is stalled.
  await agones.pause(async () => {
    const fleet = await api.patch(fleetPath('games', 'stuck'), make.withImage('game-2'));
    const { labels, ownerReferences } = old.metadata;
    const metadata = { name: 'stuck-new', namespace: 'games', labels, ownerReferences };
    const set = await api.create({ ...old, metadata, spec: { replicas: 1, template: fleet.spec.template } });
    const [look] = (await named('rollout-stalled', 'stuck', TEN_MINUTES_ON)).steps;
    t.match(look.commands, [/get resourcequotas/], 'the old ones stay while no new one is Ready');
    await run(look);
    const own = {
      labels: { ...labels, 'agones.dev/gameserverset': 'stuck-new' },
      ownerReferences: make.ownedBy(set),
    };
    await api.create(make.gameServer('games', 'stuck-new-0', 'Ready', own));
    await run((await named('rollout-stalled', 'stuck', TEN_MINUTES_ON)).steps[0]);
    t.equal((await api.get(pathOf(old))).spec.replicas, 0);
  });
  await agones.untilSettled('games', 'stuck', false);
  t.ok(await isMatch(match));
});

t.test('servers-not-ready: the commands that show the cause', async (t) => {
  await api.create({
    ...make.fleet('games', 'silent', 1),
    spec: { replicas: 1, ...make.withImage('silent-1').spec },
  });
  await eventually('it runs', async () => (await serversOf('silent'))[0].status.state === 'Scheduled');
  const silent = await named('servers-not-ready', 'silent', TEN_MINUTES_ON);
  t.match(silent.cause, "has not called the SDK's Ready()");
  // No kubelet serves logs here.
  const [finder] = silent.steps[0].commands[0].split(' | xargs -r kubectl logs ');
  t.same([await plane.must(finder)], namesOf(await serversOf('silent')));

  const refused = make.fleet('games', 'refused', 1);
  refused.spec.template = structuredClone(refused.spec.template);
  refused.spec.template.spec.template.spec.priorityClassName = 'missing';
  await api.create(refused);
  const finding = await eventually('the refusal is quoted', async () => {
    const found = await named('servers-not-ready', 'refused');
    return /no PriorityClass with name missing/.test(found.cause) && found;
  });
  await run(finding.steps[0]);
  for (const name of ['silent', 'refused']) await api.delete(fleetPath('games', name));
});

t.test('drain-blocked: only the idle servers of that node go', async (t) => {
  const match = await playing('spread', { replicas: 6 });
  const node = (await api.get(match)).status.nodeName;
  const before = await serversOf('spread');
  const spared = before.filter((server) => make.isMatch(server) || server.status.nodeName !== node);
  t.ok(spared.length > 1 && spared.length < before.length);
  await plane.must(`kubectl cordon ${node}`);
  await run((await named('drain-blocked', 'spread')).steps[0]);
  await untilHealthy('spread');
  const left = await eventually('the others have gone', async () => {
    const kept = namesOf(await serversOf('spread')).filter((name) => namesOf(before).includes(name));
    return kept.length <= spared.length && kept;
  });
  t.same(left, namesOf(spared));
  await plane.must(`kubectl uncordon ${node}`);
});

t.test('sdk-token-stale: idle servers are replaced, and a match only when the reader says so', async (t) => {
  const match = await playing('stale', { replicas: 2 }, 'other');
  await plane.must('kubectl delete serviceaccount agones-sdk --namespace other && sleep 1');
  await run((await named('sdk-account-missing', 'stale')).steps[0]);
  const { steps } = await named('sdk-token-stale', 'stale');
  await run(steps[0]);
  await agones.untilSettled('other', 'stale', false);
  const rest = await named('sdk-token-stale', 'stale');
  t.match([rest.severity, await isMatch(match)], ['warning', true]);
  await plane.must(/`(kubectl patch .*)`/.exec(textOf(rest))[1]);
  await untilHealthy('stale');
});

t.test('release-stuck: the way back, and the way on', async (t) => {
  await agones.addNamespace('chart');
  plane.write('game/Chart.yaml', { apiVersion: 'v2', name: 'game', version: '1.0.0' });
  plane.write('game/templates/fleet.yaml', make.fleet('chart', 'released'));
  plane.write('game/templates/scaler.yaml', make.autoscaler('chart', 'released'));
  await plane.must('helm install game ./game --namespace chart');
  const match = await agones.allocate('chart', 'released');
  await guard.install({ args: ['--match-mode=enforce'] });
  t.not((await plane.sh('helm uninstall game --namespace chart')).code, 0);
  const [back, ...on] = (await named('release-stuck', 'released')).steps;
  await run(back);
  t.ok((await api.get(pathOf(make.autoscaler('chart', 'released')))) && (await isMatch(match)));
  await repair(plane, { steps: on });
  t.equal(
    await plane.must('helm list --namespace chart --short && kubectl get fleets --namespace chart -o name'),
    '',
  );
});
