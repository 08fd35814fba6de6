// The commands that `doctor` prints when players get no server, with pods and nodes, and a match in every Fleet.
import t from 'tap';
import { deploymentPath } from '../../sandbox/agones/stand-in.js';
import { pathOf, reportStatus } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { diagnose, fleetPath, TEN_MINUTES_ON } from '../../support/cluster.js';
import { clears } from '../../support/repairs.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await agones.addNodes(2);
await guard.install();

const serversOf = (fleet) =>
  api.list(`/apis/agones.dev/v1/gameservers?labelSelector=agones.dev/fleet=${fleet}`);
const namesOf = (servers) => servers.map(({ metadata }) => metadata.name);
const named = (id, fleet, variables) =>
  eventually(`doctor names ${id}`, async () => (await diagnose(plane, `--fleet ${fleet}`, variables)).of(id));
const untilHealthy = (fleet) =>
  eventually(`${fleet} is healthy`, async () => (await diagnose(plane, `--fleet ${fleet}`)).code === 0);
/** No players arrive, since they would take the idle servers that are to go. */
const about = (fleet, more) => ({ flags: `--fleet ${fleet}`, players: false, ...more });
const podPath = ({ metadata }) => `/api/v1/namespaces/${metadata.namespace}/pods/${metadata.name}`;
const isMatch = async (path) => make.isMatch(await api.get(path));

async function run({ commands }) {
  for (const command of commands) await plane.must(command);
}

async function playing(name, options, namespace = 'games') {
  await agones.addFleet(namespace, name, options);
  return agones.allocate(namespace, name);
}

t.test('rollout-stalled: a broken build is called off, and a crowded Fleet gets room', async (t) => {
  const path = fleetPath('games', 'rolling');
  const matches = [await playing('rolling', { replicas: 3 }), await agones.allocate('games', 'rolling')];
  const { template } = (await api.get(path)).spec;
  await api.patch(path, make.withImage('broken-2'));
  const broken = await clears(t, plane, 'rollout-stalled', about('rolling'));
  t.match(broken.cause, /ImagePullBackOff.*still get the old build \(game\)/);
  t.match((await api.get(path)).spec.template, template);
  await untilHealthy('rolling');

  await api.patch(path, { spec: { ...make.withImage('game-2').spec, replicas: 1 } });
  await clears(t, plane, 'rollout-stalled', about('rolling'));
  await untilHealthy('rolling');
  t.equal((await api.get(path)).spec.replicas, 3);
  t.match(await plane.sh('agones-guard doctor --fleet typo'), { code: 2, stderr: /no Fleet typo/ });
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
  const [{ metadata }] = await serversOf('silent');
  t.same(silent.steps[0].commands, [
    `kubectl logs ${metadata.name} --namespace games --all-containers --context sandbox`,
  ]);

  const refused = make.fleet('games', 'refused', 1);
  refused.spec.template = structuredClone(refused.spec.template);
  refused.spec.template.spec.template.spec.priorityClassName = 'missing';
  await api.create(refused);
  await eventually('the refusal is quoted', async () =>
    /no PriorityClass with name missing/.test((await named('servers-not-ready', 'refused')).cause),
  );
  const fix = async () => {
    await plane.must('kubectl create priorityclass missing');
    // Agones does this by itself, after half a minute.
    await plane.must('kubectl delete gameservers --namespace games --selector=agones.dev/fleet=refused');
  };
  await clears(
    t,
    plane,
    'servers-not-ready',
    about('refused', { byHand: [[/Fix what that message names/, fix]] }),
  );
  for (const name of ['silent', 'refused']) await api.delete(fleetPath('games', name));
});

t.test('game-exited: that server goes, and no other', async (t) => {
  const [dead, alive] = [await playing('exits', { replicas: 3 }), await agones.allocate('games', 'exits')];
  const pod = await api.get(podPath(await api.get(dead)));
  const state = { terminated: { exitCode: 0, reason: 'Completed', finishedAt: '2020-01-01T00:00:00Z' } };
  await reportStatus(api, pod, { containerStatuses: [{ name: 'game', image: 'game', ready: false, state }] });
  const { object, steps } = await clears(t, plane, 'game-exited', about('exits'));
  t.match([object, steps[0].text], [pod.metadata.name, 'This ends its match']);
  await eventually('it has gone', async () => !(await api.get(dead)));
  t.ok(await isMatch(alive));
});

t.test(
  'drain-blocked: only the idle servers of that node go, and none that a player has just got',
  async (t) => {
    const match = await playing('spread', { replicas: 8 });
    await plane.must(
      'kubectl annotate gameservers -n games -l agones.dev/fleet=spread agones-guard/allow-deletion=true',
    );
    const before = await serversOf('spread');
    const idleOn = (name) =>
      before.filter((server) => !make.isMatch(server) && server.status.nodeName === name);
    const node = idleOn('node-1').length > 1 ? 'node-1' : 'node-2';
    const [taken, ...going] = idleOn(node);
    await plane.must(`kubectl cordon ${node}`);
    const [stale] = (await named('drain-blocked', 'spread')).steps[0].commands;
    await api.patch(pathOf(taken), { status: { state: 'Allocated' } });
    t.match(stale, taken.metadata.name);
    await clears(t, plane, 'drain-blocked', about('spread'));
    t.equal((await plane.sh(stale)).code, 1);
    const left = await eventually('the others have gone', async () => {
      const kept = namesOf(await serversOf('spread')).filter((name) => namesOf(before).includes(name));
      return kept.length <= before.length - going.length && kept;
    });
    t.same(left, namesOf(before.filter((server) => !going.includes(server))));
    t.same(await Promise.all([match, pathOf(taken)].map(isMatch)), [true, true]);
    await plane.must(`kubectl uncordon ${node}`);
  },
);

t.test('drain-blocked: a Fleet that would come back to the node is kept off it', async (t) => {
  const fleet = structuredClone(make.fleet('games', 'pinned', 2));
  Object.assign(fleet.spec.template.spec.template.spec, { nodeName: 'node-1' });
  await api.create(fleet);
  await agones.untilSettled('games', 'pinned', false);
  const match = await agones.allocate('games', 'pinned');
  await plane.must('kubectl cordon node-1');
  t.match((await clears(t, plane, 'drain-blocked', about('pinned'))).cause, 'its template has a nodeName');

  const kept = { key: 'games', operator: 'Exists' };
  const podSpec = { tolerations: [{ operator: 'Exists' }, kept] };
  await api.patch(pathOf(fleet), { spec: { template: { spec: { template: { spec: podSpec } } } } });
  t.match((await clears(t, plane, 'drain-blocked', about('pinned'))).cause, 'tolerates');
  t.same((await api.get(pathOf(fleet))).spec.template.spec.template.spec.tolerations, [kept]);
  t.ok(await isMatch(match));
  await plane.must('kubectl uncordon node-1');
});

t.test("drain-blocked: a budget that allows no eviction of Agones's own pod", async (t) => {
  const { metadata, spec } = (await api.get(deploymentPath('agones-system', 'agones-extensions'))).spec
    .template;
  const addPod = (name, nodeName) =>
    api.create({
      apiVersion: 'v1',
      kind: 'Pod',
      metadata: { name, namespace: 'agones-system', labels: metadata.labels },
      spec: { nodeName, containers: [{ name: 'own', image: spec.containers[0].image }] },
    });
  await plane.must('kubectl create serviceaccount default -n agones-system');
  await api.create(make.node('node-3'));
  await addPod('first', 'node-3');
  await plane.apply({
    ...make.disruptionBudget('agones-system'),
    metadata: { name: 'agones-extensions-pdb', namespace: 'agones-system' },
    spec: { minAvailable: 1, selector: { matchLabels: metadata.labels } },
  });
  await plane.must('kubectl cordon node-3');
  // No controller runs Deployments here.
  const byHand = [[/a replica to spare/, () => addPod('second', 'node-1')]];
  t.match(
    (await clears(t, plane, 'drain-blocked', { byHand, players: false })).cause,
    'agones-system/agones-extensions-pdb',
  );
  t.equal((await api.get(deploymentPath('agones-system', 'agones-extensions'))).spec.replicas, 2);
  await plane.must('kubectl drain node-3 --force --timeout=60s');
});

t.test('sdk-token-stale: idle servers are replaced, and a match only when the reader says so', async (t) => {
  const match = await playing('stale', { replicas: 2 }, 'other');
  await plane.must(
    'kubectl annotate serviceaccount agones-sdk --namespace other agones-guard/allow-deletion=true',
  );
  await plane.must('kubectl delete serviceaccount agones-sdk --namespace other && sleep 1');
  await clears(t, plane, 'sdk-account-missing', about('stale'));
  const afterItsPlayers = async ({ text }) => {
    await agones.untilSettled('other', 'stale', false);
    t.match([(await named('sdk-token-stale', 'stale')).severity, await isMatch(match)], ['warning', true]);
    await plane.must(/`(kubectl patch .*)`/.exec(text)[1]);
  };
  await clears(
    t,
    plane,
    'sdk-token-stale',
    about('stale', { byHand: [[/once its players have left/, afterItsPlayers]] }),
  );
  await untilHealthy('stale');
});
