// Each way of removing Agones, tried during a match: it survives, and the printed way back restores service.
import t from 'tap';
import { writeChart } from '../../sandbox/agones/agones-chart.js';
import { asList } from '../../sandbox/control-plane.js';
import { commandsIn, startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { CLI } from '../../sandbox/replica.js';
import { denied, diagnose, leftovers } from '../../support/cluster.js';
import { parseSteps, repair, runSteps } from '../../support/follow.js';
import { hookJob } from '../../support/offline/fake-cluster.js';
import { withPlayers } from '../../support/teardown.js';

const { plane, api, agones, guard } = await startSandbox(t);
await guard.install();

async function startMatch() {
  await agones.addFleet('games', 'arena', { replicas: 1 });
  return agones.allocate('games', 'arena');
}

const tearDown = () =>
  withPlayers(plane, undefined, () => plane.must('agones-guard teardown agones-system --yes'));

const rollBack = async () => repair(plane, (await diagnose(plane)).of('install-incomplete'));

let fleets = 0;
async function serviceIsBack(t, match) {
  await agones.untilUp();
  await agones.addFleet('games', `new-${fleets++}`, { replicas: 1 });
  t.ok(make.isMatch(await api.get(match)), 'the match has survived');
}

t.test('a YAML install: kubectl delete crd, and kubectl delete -f', async (t) => {
  await agones.install();
  const match = await startMatch();
  t.match(await denied(plane, 'kubectl delete crd fleets.agones.dev'), '1 GameServer (1 match)');

  const input = asList(await agones.manifests('agones-system'));
  const output = await denied(plane, 'kubectl delete -f -', { input });
  t.equal(output.match(/denied the request/g).length, 5);
  t.match(output, /kubectl apply --server-side -f[^]*agones-guard teardown agones-system --keep-namespace/);
  await agones.install();
  await serviceIsBack(t, match);
  await tearDown();
  t.same(await leftovers(plane), []);
});

for (const helm of ['helm', 'helm3']) {
  t.test(`a release, by ${helm}`, async (t) => {
    if (helm === 'helm3') await plane.must('cd bin && mv helm helm4 && cp -P helm3 helm');
    const run = (verb, rest = '') => `helm ${verb} agones ${rest} --namespace agones-system`;
    await agones.install({ helm: 'helm' });
    const match = await startMatch();

    const denial = await denied(plane, run('uninstall'));
    t.match(await plane.sh(run('upgrade', 'agones/agones')), { code: 1, stderr: /has no deployed releases/ });
    t.match(denial, 'agones-guard teardown agones-system --keep-namespace\n');
    t.match(await plane.must(commandsIn(denial)[0]), /^1\s.*uninstalling/m);
    await rollBack();

    const objects = await agones.manifests('agones-system');
    writeChart(
      plane,
      objects.filter(({ kind }) => kind !== 'PodDisruptionBudget'),
    );
    await plane.must(`${run('upgrade', 'agones/agones')} && ${run('rollback', '1')}`);

    // A revision that failed must not be the one that comes back.
    writeChart(plane, [...objects, make.serviceAccount('nowhere', 'refused')]);
    t.match(await plane.sh(run('upgrade', 'agones/agones')), { code: 1 });
    t.match(await plane.sh(run('uninstall', '--no-hooks')), { code: 1 });
    // Helm 4 does not show the denials, but each has left its way back in the log.
    const logged = await guard.logged({ rule: 'uninstall', denial: /^CRD[^]*helm rollback/ });
    await plane.must(commandsIn(logged.denial)[0]);
    await rollBack();
    await serviceIsBack(t, match);

    const steps = parseSteps(await denied(plane, run('uninstall')));
    // With the games gone, the uninstall that was denied goes through, hook and all.
    t.match(steps.at(-1).commands, [`${run('uninstall').replace('  ', ' ')} --timeout=5m`]);
    await runSteps(plane, steps);
    await agones.untilCrdsHaveGone();
    t.same(await leftovers(plane), []);
  });
}

t.test('teardown removes a release, once it has helm', async (t) => {
  await agones.install({ helm: 'helm' });
  await startMatch();
  const withoutHelm = `PATH=/none ${process.execPath} ${CLI} teardown agones-system --yes`;
  t.match(await plane.sh(withoutHelm), { code: 2, stderr: /needs helm on PATH/ });
  // Helm then looks for the release in the wrong place, and succeeds.
  await withPlayers(plane, undefined, async () => {
    const result = await plane.sh('HELM_DRIVER=configmap agones-guard teardown agones-system --yes');
    t.match(result, { code: 1, stdout: /helm reported success, but release agones is still there/ });
  });
  await plane.must(
    'kubectl get secrets -n agones-system -l owner=helm -o json > record && kubectl delete -f record',
  );
  t.match(await plane.sh('agones-guard teardown agones-system --yes'), {
    code: 1,
    stdout: /helm has no record of release agones/,
  });
  await plane.must('kubectl create -f record');
  await tearDown();
  t.same(await leftovers(plane), []);
});

t.test("the hook's Job is denied too, and the printed override lets an uninstall finish", async (t) => {
  await agones.install({ helm: 'helm' });
  const match = await startMatch();
  const job = hookJob('agones-system');
  await denied(plane, 'kubectl create -f -', { input: JSON.stringify(job) });
  job.spec.template.spec.serviceAccountName = undefined;
  await plane.must('kubectl create --dry-run=server -f -', { input: JSON.stringify(job) });

  const uninstall = 'helm uninstall agones --namespace agones-system';
  await plane.must(commandsIn(await denied(plane, uninstall)).at(-1));
  await plane.must(uninstall);
  const object = `GameServer/games/${match.split('/').at(-1)}`;
  t.match(await guard.logged({ object, decision: 'override' }), { user: /:helm-hook-cleanup$/ });
  t.equal(await plane.must('helm list --namespace agones-system --short --uninstalling --deployed'), '');
});
