// Deleting the namespace that hosts Agones: the printed steps, run as they stand, leave nothing behind.
import t from 'tap';
import { commandsIn, startSandbox, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { denied, exists, fleetPath, leftovers } from '../../support/cluster.js';
import { follow } from '../../support/follow.js';

const { plane, api, agones, guard } = await startSandbox(t);
await guard.install();

async function followToTheEnd(t, namespace, options) {
  const denial = await denied(plane, `kubectl delete namespace ${namespace}`);
  t.ok(denial.trimEnd().split('\n').length <= 45, 'it fits one screen');
  t.match(commandsIn(denial).at(-1), 'agones-guard/allow-deletion=true', 'it ends with the override');
  await follow(plane, denial, options);
  t.notOk(await exists(api, namespace), 'the namespace is gone');
  t.same(await leftovers(plane), [], 'and so is everything of Agones');
  return denial;
}

t.test('a cluster without Agones is left alone', async (t) => {
  await api.create(make.namespace('plain'));
  t.match(await plane.sh('kubectl delete namespace plain --wait=false'), { code: 0, stderr: /^$/ });
  await guard.logged({ rule: 'namespace', decision: 'allow', object: 'Namespace/plain' });
});

t.test('a YAML install, with a match that lies past the first page', async (t) => {
  await agones.install();
  await agones.addFleet('games', 'arena', { buffer: { minReplicas: 30, maxReplicas: 40 } });
  await agones.addFleet('default', 'lobby');
  await agones.allocate('games', 'arena');
  const denial = await followToTheEnd(t, 'agones-system');
  t.match(denial, /^Error from server \(Forbidden\): .* Namespace agones-system hosts Agones\./);
  t.match(denial, '5 CRDs and 32 GameServers');
  t.match(denial, /EVERY game in the cluster \(2 Fleets in default and games\)/);
  t.notMatch(denial, 'helm uninstall', 'the label heritage: Helm makes no release');
});

for (const helm of ['helm', 'helm3']) {
  t.test(`a release with a pre-delete hook in agones-system2, by ${helm}`, async (t) => {
    // Helm refuses to install over anything that the uninstall before this one has left.
    await agones.install({ namespace: 'agones-system2', helm, account: 'renamed' });
    await agones.addFleet('games', 'arena', { buffer: {} });
    if (helm === 'helm3') await plane.must('cd bin && mv helm helm4 && cp -P helm3 helm');
    const denial = await followToTheEnd(t, 'agones-system2');
    t.same(
      stepsIn(denial).filter((command) => /helm|crd|clusterrole/.test(command)),
      [
        'helm uninstall agones --namespace agones-system2 --timeout=5m',
        // What the hook of the uninstall before this one has left.
        ...(helm === 'helm3' ? ['clusterrolebinding', 'clusterrole'] : []).map(
          (type) => `kubectl delete ${type} helm-hook-cleanup --ignore-not-found --timeout=5m`,
        ),
      ],
    );
    t.ok(denial.trimEnd().split('\n').length <= 24, denial);
  });
}

/** With no controller, the last step is a `teardown`. */
async function giveUp(t, namespace) {
  const denial = await denied(plane, `kubectl delete namespace ${namespace}`);
  t.same(stepsIn(denial), []);
  const stdout = await plane.must(`${/agones-guard teardown .*/.exec(denial)[0]} --yes`);
  t.notOk(await exists(api, namespace), 'the namespace is gone');
  return { denial, stdout };
}

t.test('a dead controller', async (t) => {
  await agones.install();
  await agones.addFleet('games', 'arena', { buffer: {} });
  await agones.allocate('games', 'arena');
  await agones.kill();
  const { denial, stdout } = await giveUp(t, 'agones-system');
  t.match(denial, /Restore it [^]*This ends 1 match\./);
  t.match(stdout, 'Ended 1 match.');
  t.same(await leftovers(plane), []);
});

t.test('a dead controller whose Fleet still counts matches that have ended', async (t) => {
  await agones.install();
  await agones.addFleet('games', 'stale');
  const matches = [await agones.allocate('games', 'stale'), await agones.allocate('games', 'stale')];
  await eventually(
    'both are counted',
    async () => (await api.get(fleetPath('games', 'stale'))).status.allocatedReplicas === 2,
  );
  await agones.kill('agones-controller');
  for (const match of matches) await api.patch(match, { status: { state: 'Ready' } });
  const { denial, stdout } = await giveUp(t, 'games');
  t.match(denial, 'Deleting it now would shut its GameServers down');
  t.notMatch(denial + stdout, /\d match/);
});

t.test('halfway through an uninstall that has already hung', async (t) => {
  await agones.install();
  await agones.addFleet('games', 'arena');
  await agones.kill();
  await plane.must(
    'kubectl delete apiservice v1.allocation.agones.dev && kubectl delete fleets --all --all-namespaces',
  );
  const crds = 'crd gameservers.agones.dev fleetautoscalers.autoscaling.agones.dev';
  await plane.must(
    `kubectl annotate ${crds} agones-guard/allow-deletion=true && kubectl delete ${crds} --wait=false`,
  );
  const { stdout } = await giveUp(t, 'agones-system');
  t.notMatch(stdout, /apiservice|Delete fleets/, 'what is done is left out');
  t.same(await leftovers(plane), []);
});
