// Every kind of writer is denied, and its way out works when followed.
import { setTimeout as sleep } from 'node:timers/promises';
import t from 'tap';
import { commandsIn, startSandbox, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, diagnose, fleetPath } from '../../support/cluster.js';
import { parseSteps, repair, runSteps } from '../../support/follow.js';
import { clears } from '../../support/repairs.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install();
await agones.addNamespace('games');

const live = (name) => api.get(fleetPath('games', name));
const countOf = async (name) => (await live(name)).spec.replicas;
const file = (name, replicas) => plane.write(`${name}.json`, make.fleet('games', name, replicas));
const untilCount = (name, count) =>
  eventually(`${name} has ${count} replicas`, async () => (await countOf(name)) === count);

const DROP_KEEP = '--namespace games agones-guard/keep-replicas-';

/** Follows a denial: the count is kept while `deploy` leaves it out. After that, the guard need not keep it. */
async function fixWriter(denial, name, deploy) {
  await runSteps(plane, parseSteps(denial));
  await plane.must(deploy);
  await plane.must(`kubectl annotate fleet ${name} ${DROP_KEEP}`);
  await plane.must(deploy);
}

async function autoscale(name, buffer) {
  await api.create(make.autoscaler('games', name, buffer));
  await agones.untilSettled('games', name);
}

t.test('an operator that keeps applying replicas: 0', async (t) => {
  await agones.addFleet('games', 'fought', { buffer: {} });
  async function fight() {
    const counts = new Set();
    for (let round = 0; round < 5; round++) {
      const url = `${fleetPath('games', 'fought')}?fieldManager=operator&force=true`;
      const { body } = await api.send(
        'PATCH',
        url,
        make.fleet('games', 'fought', 0),
        'application/apply-patch+yaml',
      );
      counts.add(body.spec?.replicas ?? (await countOf('fought')));
      await sleep(200);
      await untilCount('fought', 2);
      counts.add(2);
    }
    return [...counts].sort();
  }
  t.same(await fight(), [0, 2], 'flips the count without the guard');

  await guard.install();
  // So that the autoscaler's writes do reach the guard.
  await guard.editWebhooks(() => ({ matchConditions: null }));
  t.same(await fight(), [2], 'and cannot with it');

  await plane.apply(
    make.autoscaler('games', 'fought', { minReplicas: 4 }),
    '--server-side --force-conflicts',
  );
  await untilCount('fought', 4);
  await guard.logged({ decision: 'allow', reason: "the writer is Agones's controller" });
  t.same(
    agones.scaleWrites.filter(({ status }) => status === 403),
    [],
    "the autoscaler's own writes all pass",
  );
});

// The annotation is taken off again, so that it is each writer's own fix that clears its finding.
for (const [name, flags, evidence, asked] of [
  ['ci', '', 'the last-applied annotation', /^Remove `replicas`/],
  ['flux', '--server-side', 'managedFields', /Leave `replicas` out/],
]) {
  t.test(`doctor finds an applier in ${evidence}, and its own fix works`, async (t) => {
    const apply = (replicas) =>
      plane.must(`kubectl apply ${flags} --field-manager=${name} -f ${file(name, replicas)}`);
    await apply(2);
    await autoscale(name);
    const leaveOut = async () => {
      // A server-side applier that owns the count can give it up only while it is kept.
      if (flags) await apply();
      await plane.must(`kubectl annotate fleet ${name} ${DROP_KEEP}`);
      await apply();
    };
    const only = `--namespace games --fleet ${name}`;
    const options = { byHand: [[asked, leaveOut]], flags: only, players: false };
    const { cause } = await clears(t, plane, 'replicas-contested', options);
    t.match(cause, `"${name}" sets it too, as seen in ${evidence}`);
    t.equal(await countOf(name), 2);
  });
}

t.test("doctor finds an operator in the guard's Events", async (t) => {
  const { cause } = await clears(t, plane, 'replicas-contested', {
    flags: '--namespace games --fleet fought',
  });
  t.match(cause, /"operator" sets it too, as seen in the guard's Events/);
  await plane.must(`kubectl annotate fleet fought ${DROP_KEEP}`);
  t.notOk((await diagnose(plane)).of('replicas-contested'), 'the Events have gone too');
});

t.test('kubectl patch and kubectl edit get the way out of kubectl scale', async (t) => {
  await agones.addFleet('games', 'percent', { buffer: {} });
  t.match(
    await denied(
      plane,
      `kubectl patch fleet percent --namespace games --type=merge -p '{"spec":{"replicas":3}}'`,
    ),
    'To keep at least 3',
  );
  const env = { KUBE_EDITOR: 'sed -i -e "s/^  replicas: 2/  replicas: 4/"' };
  t.match(await denied(plane, 'kubectl edit fleet percent --namespace games', { env }), 'To keep at least 4');
});

t.test('the override', async (t) => {
  await agones.addFleet('games', 'forced', { buffer: {} });
  const scale = 'kubectl scale fleet forced --namespace games --replicas=5';
  await plane.must(commandsIn(await denied(plane, scale)).at(-1));
  t.match(await plane.sh(scale), {
    code: 0,
    stderr: /^Warning: allowed by the override, but .* will undo it/,
  });

  const both = {
    metadata: { annotations: { 'agones-guard/allow-replica-writes': 'true' } },
    spec: { replicas: 6 },
  };
  t.match(
    await api.send('PATCH', fleetPath('games', 'fought'), both),
    { status: 200 },
    'counts in the very write that sets it',
  );
});

for (const [name, apply] of [
  ['client', (file) => `kubectl apply -f ${file}`],
  ['renamed', (file) => `kubectl apply --field-manager=ci -f ${file}`],
  [
    'kustomized',
    (file) =>
      `mkdir -p k && cp ${file} k/f.json && echo 'resources: [f.json]' > k/kustomization.yaml && kubectl apply -k k`,
  ],
]) {
  t.test(`a client-side apply that also drops a nodeSelector: ${name}`, async (t) => {
    const pinned = structuredClone(make.fleet('games', name, 1));
    pinned.spec.template.spec.template.spec.nodeSelector = { pool: 'old' };
    await plane.must(apply(plane.write(`${name}.json`, pinned)));
    await autoscale(name);
    t.match(await denied(plane, apply(file(name))), 'from 2 to 0', 'removing replicas alone writes 0');

    const denial = await denied(plane, apply(file(name, 1)));
    await fixWriter(denial, name, apply(file(name)));
    const { replicas, template } = (await live(name)).spec;
    t.same([replicas, template.spec.template.spec.nodeSelector], [2, undefined]);
  });
}

t.test('kubectl replace', async (t) => {
  await agones.addFleet('games', 'replaced', { buffer: {} });
  t.match(
    await denied(plane, `kubectl replace -f ${file('replaced')}`),
    /from 2 to 0[^]*Put the live count in the file[^]*use `kubectl apply -f`/,
  );
  const stored = await live('replaced');
  await plane.must('kubectl replace -f -', {
    input: JSON.stringify({ ...make.fleet('games', 'replaced'), spec: stored.spec }),
  });
  await plane.must(`kubectl apply -f ${file('replaced')}`);
  t.equal(await countOf('replaced'), 2);
});

t.test('after a denied kubectl apply --force, it is the same Fleet', async (t) => {
  const { uid } = (await live('client')).metadata;
  await denied(plane, `kubectl apply --force -f ${file('client', 5)}`);
  t.equal((await live('client')).metadata.uid, uid);
});

/** Helm, with a chart that holds one Fleet. No count leaves the field out. */
function helmCommand(helm, name, replicas, flags = '', image = 'game') {
  plane.write(`${name}/Chart.yaml`, { apiVersion: 'v2', name, version: '1.0.0' });
  plane.write(`${name}/templates/fleet.yaml`, {
    ...make.fleet('games', name),
    spec: { ...make.withImage(image).spec, replicas },
  });
  return `${helm} upgrade --install ${name} ./${name} --namespace games ${flags}`;
}

for (const [tool, command] of [
  [
    'server-side',
    (name, replicas) => `kubectl apply --server-side --force-conflicts -f ${file(name, replicas)}`,
  ],
  ['helm4', (name, replicas) => helmCommand('helm', name, replicas, '--force-conflicts')],
]) {
  t.test(`${tool}, after the autoscaler has taken the field over`, async (t) => {
    await plane.must(command(tool, 1));
    await autoscale(tool);
    const denial = await denied(plane, command(tool, 1));
    t.match(denial, 'Leave `replicas` out');
    await plane.must(command(tool));
    t.equal(await countOf(tool), 2);
  });

  t.test(`${tool}, as the field's only owner`, async (t) => {
    const name = `${tool}-only`;
    await plane.must(command(name, 2));
    await autoscale(name);
    t.match(await denied(plane, command(name)), 'from 2 to 0', 'leaving it out alone writes 0');
    await fixWriter(await denied(plane, command(name, 3)), name, command(name));
    t.equal(await countOf(name), 2);
    await plane.apply(make.autoscaler('games', name, { minReplicas: 3 }), '--server-side --force-conflicts');
    await untilCount(name, 3);
  });
}

t.test('Helm 3, through an upgrade and a rollback', async (t) => {
  const upgrade = (replicas) => helmCommand('helm3', 'three', replicas);
  await plane.must(upgrade(1));
  await autoscale('three');
  t.match(await denied(plane, upgrade(undefined)), 'from 2 to 0');
  const denial = await denied(plane, upgrade(5));
  t.match(denial, 'Put `replicas` back to its value in the last deployed release');
  t.match(await plane.must(stepsIn(denial)[1]), /^1\s.*deployed/m);

  t.match(await denied(plane, `${upgrade(1)} --force`), 'upgrade again, without --force');
  await plane.must(upgrade(1));
  await plane.must('helm3 rollback three 1 --namespace games');
  t.equal(await countOf('three'), 2);
});

for (const [helm, force, rollBack] of [
  ['helm3', '', [2, 1]],
  ['helm', '--force-conflicts', [1]],
]) {
  t.test(`${helm} rollback to a revision that has replicas`, async (t) => {
    const name = `back-${helm}`;
    const rollback = (revision) => `${helm} rollback ${name} ${revision} --namespace games ${force}`;
    await plane.must(helmCommand(helm, name, 1, force, 'good'));
    await autoscale(name);
    await plane.must(helmCommand(helm, name, 2, force, 'bad'));
    await agones.allocate('games', name);

    const denial = await denied(plane, rollback(1));
    t.equal(/First roll back to the one before that/.test(denial), rollBack.length > 1);
    t.equal(/roll back with --force-conflicts/.test(denial), Boolean(force));
    const commands = [stepsIn(denial)[0], ...rollBack.map(rollback)];
    await repair(plane, { steps: [{ text: '', commands }] });
    t.equal((await live(name)).spec.template.spec.template.spec.containers[0].image, 'good');
    await untilCount(name, 2);
  });
}

t.test('what is never denied', async (t) => {
  const schedule = make.autoscaler('games', 'later');
  schedule.spec.policy = { type: 'Webhook', webhook: { url: 'http://localhost/scale' } };
  await api.create(schedule);
  t.match(
    await plane.sh(`kubectl create -f ${file('later', 1)}`),
    { code: 0, stderr: /^$/ },
    'creating a Fleet after its autoscaler',
  );
  t.match(await plane.sh('kubectl scale fleet later --namespace games --replicas=3'), {
    code: 0,
    stderr: /^Warning: .* may take over/,
  });
  t.match(await plane.sh('kubectl label fleet percent --namespace games tier=gold'), {
    code: 0,
    stderr: /^$/,
  });
  await guard.logged({ object: 'Fleet/games/percent', reason: 'the count is unchanged' });
});
