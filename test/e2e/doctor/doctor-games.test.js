// Clusters on which no game can start, and Fleets that have been deleted. A match runs throughout.
import t from 'tap';
import { pathOf } from '../../sandbox/http.js';
import { startSandbox } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import { eventually } from '../../sandbox/processes.js';
import { diagnose, fleetPath, textOf } from '../../support/cluster.js';
import { clears } from '../../support/repairs.js';

const { plane, api, agones, guard } = await startSandbox(t);
await agones.install({ helm: 'helm' });
await agones.addFleet('games', 'arena', { buffer: {} });
await api.create(make.disruptionBudget('games'));
await guard.install();
const match = await agones.allocate('games', 'arena');

async function isHealthy(t) {
  const { code, findings, notes = [] } = await diagnose(plane);
  t.same([code, findings, make.isMatch(await api.get(match))], [0, [], true]);
  return notes;
}

async function isRepaired(t, finding, expected) {
  t.match(finding, expected);
  await isHealthy(t);
  return finding;
}

async function addScaler(fleetName, policy, name) {
  const scaler = await api.create({
    ...make.autoscaler('games', fleetName, {}, name),
    spec: { fleetName, policy },
  });
  await eventually('it has a status', async () => (await api.get(pathOf(scaler))).status);
  return pathOf(scaler);
}

t.test('sdk-account-missing, also for a user with rights in that namespace alone', async (t) => {
  await api.create(make.namespace('bare'));
  await api.create(make.fleet('bare', 'arena', 0));
  await plane.apply(make.roleBinding('bare', 'owner', 'cluster-admin', 'member'));
  const own = await diagnose(
    plane,
    `--namespace bare --kubeconfig ${plane.writeKubeconfig('member', { token: plane.token, as: 'member' })}`,
  );
  t.same([own.code, own.ids], [1, ['sdk-account-missing']]);
  t.same(
    own.skipped.filter(({ id }) => /autoscaler|replicas|namespace-stuck|webhook|sdk/.test(id)),
    [],
  );
  t.match(await diagnose(plane, '--namespace games'), { code: 0 });
  t.match(await plane.sh('agones-guard doctor --namespace typo'), { code: 2, stderr: /no namespace typo/ });

  t.match(
    textOf(await isRepaired(t, await clears(t, plane, 'sdk-account-missing'), { cause: /goes to Error/ })),
    'add bare to gameservers.namespaces',
  );
  t.match(await api.get(pathOf(make.disruptionBudget('bare'))), {
    metadata: { annotations: { 'meta.helm.sh/release-name': 'agones' } },
    spec: make.disruptionBudget().spec,
  });
  await plane.must('kubectl scale fleet arena --namespace bare --replicas=1');
  await agones.untilSettled('bare', 'arena', false);
  await plane.must(
    'kubectl annotate rolebinding agones-sdk-access --namespace bare agones-guard/allow-deletion=true',
  );
  await plane.must('kubectl delete rolebinding agones-sdk-access --namespace bare');
  await isRepaired(t, await clears(t, plane, 'sdk-account-missing'), { cause: /may not watch/ });
  const binding = pathOf(make.sdkAccess('bare')[1]);
  await api.patch(binding, { subjects: null });
  await isRepaired(t, await clears(t, plane, 'sdk-account-missing'), { cause: /may not watch/ });
});

t.test("replicas-contested, from a release's manifest", async (t) => {
  for (const [helm, policy] of [
    ['helm3', make.autoscaler().spec.policy],
    ['helm', make.schedule(1, 2)],
  ]) {
    plane.write(`${helm}-chart/Chart.yaml`, { apiVersion: 'v2', name: 'chart', version: '1.0.0' });
    plane.write(`${helm}-chart/templates/fleet.yaml`, make.fleet('games', helm, 1));
    await plane.must(`${helm} install ${helm} ./${helm}-chart --namespace games`);
    await addScaler(helm, policy);
    await isRepaired(t, await clears(t, plane, 'replicas-contested'), {
      object: `Fleet/games/${helm}`,
      cause: /the manifest of Helm release/,
    });
  }
});

/** Waits for the note on a deleted Fleet, and gives its commands. */
async function noteOn(t, fleet, pattern) {
  const { findings, notes } = await eventually('doctor has the note', async () => {
    const report = await diagnose(plane, `--fleet ${fleet}`);
    return report.notes.some((note) => pattern.test(note)) && report;
  });
  t.same(
    findings.filter(({ id }) => id !== 'guard-inactive'),
    [],
  );
  return notes.find((note) => pattern.test(note)).match(/(?<=`)kubectl [^`]*/g) ?? [];
}

t.test("a deleted Fleet's match is a note, which does not count a new Fleet of that name", async (t) => {
  await agones.addFleet('games', 'again');
  await agones.allocate('games', 'again');
  await plane.must('kubectl delete fleet again --namespace games');
  await agones.addFleet('games', 'again');
  await agones.allocate('games', 'again');
  t.same(await noteOn(t, 'again', /was deleted, and still has 1 match\. The oldest began [^.]*\.$/), []);
});

t.test('a Fleet that is stuck behind a match that the policy holds', async (t) => {
  await agones.addFleet('games', 'held');
  const held = await agones.allocate('games', 'held');
  // With no guard to wait for, nothing releases the set, so the collector deletes it.
  await guard.editWebhooks(() => ({ failurePolicy: 'Ignore' }));
  await guard.stopReplicas();
  await plane.must('kubectl delete fleet held --namespace games --cascade=foreground --wait=false');
  await eventually('the collector has taken its idle server', async () => {
    const left = await api.list('/apis/agones.dev/v1/gameservers?labelSelector=agones.dev/fleet=held');
    return left.length === 1;
  });
  await guard.restart();
  const commands = await noteOn(t, 'held', /stays in Terminating behind 1 match.*Only the admission policy/);
  t.equal(commands.length, 2);
  for (const command of commands) await plane.must(command);
  t.equal(await api.get(fleetPath('games', 'held')), undefined);
  const kept = await api.get(held);
  t.same([make.isMatch(kept), kept.metadata.ownerReferences], [true, undefined]);
  t.ok(make.isMatch(await api.get(match)));
});
