// The findings about autoscalers, and about who else writes their Fleet's count.
import t from 'tap';
import * as make from '../sandbox/objects.js';
import { textOf } from '../support/cluster.js';
import { releasedBy, withMetadata } from '../support/offline/fake-cluster.js';
import { agones, commandsOf, event, examine, guard, helmRecord, quietFleet, scaler } from './world.js';

const arena = quietFleet('arena');
const WEBHOOK = { type: 'Webhook', webhook: { url: 'http://scaler.invalid' } };
const applied = (manager, spec = { 'f:replicas': {} }) => ({
  manager,
  operation: 'Apply',
  fieldsV1: { 'f:spec': spec },
});
const AUTOSCALED = {
  manager: 'controller',
  operation: 'Update',
  fieldsV1: { 'f:spec': { 'f:replicas': {} } },
};

t.test('autoscaler-failing', async (t) => {
  const failing = scaler('arena', WEBHOOK, { able: false });
  const said = event(failing, 'FleetAutoscaler', 'connection refused');
  t.match((await examine([agones(), arena, failing, said])).findings, [
    { id: 'autoscaler-failing', cause: /Agones says: connection refused/ },
  ]);
  t.same(
    (await examine([agones(), arena, scaler('arena', WEBHOOK), said])).ids,
    [],
    'the Event outlives the outage',
  );
});

t.test('a Chain that fails before a closed Schedule is a note', async (t) => {
  const chained = scaler('arena', { type: 'Chain', chain: [WEBHOOK, make.schedule(2, 3)] }, { able: false });
  const { ids, notes } = await examine([
    agones(),
    arena,
    chained,
    event(chained, 'FleetAutoscaler', 'inactive schedule'),
  ]);
  t.same(ids, []);
  t.match(notes, [/arena-scaler is not scaling: its Chain fails before a closed Schedule/]);
});

t.test('Schedules that never meet are healthy, and a pause and a pre-warm are notes', async (t) => {
  const annotations = { 'agones-guard/changed-bounds': 'minReplicas=2:5' };
  const from = (day) => [
    agones(),
    arena,
    scaler('arena', make.schedule(-1, 1), { name: 'now' }),
    withMetadata(scaler('arena', make.schedule(day, 3), { name: 'later', able: false }), { annotations }),
    scaler('arena.paused', undefined, { name: 'resting', able: false }),
  ];
  const { ids, notes } = await examine(from(2));
  t.same(ids, []);
  t.match(notes, [/later still has bounds that were changed by hand/, /resting is paused/]);
  t.same((await examine(from(0.5))).ids, ['autoscalers-overlap']);
});

t.test('a repeated live count is no conflict', async (t) => {
  const shared = quietFleet('arena', { managedFields: [AUTOSCALED, applied('operator')] });
  const { ids, notes } = await examine([agones(), shared, scaler('arena')]);
  t.same(ids, []);
  t.match(notes, [/^"operator" applies Fleet games\/arena. Whether it sets replicas cannot be seen/]);
});

t.test('nor is a Fleet that Argo CD ignores', async (t) => {
  const synced = quietFleet('arena', {
    annotations: { 'argocd.argoproj.io/tracking-id': 'games:x' },
    managedFields: [applied('argocd-controller')],
  });
  const ignoreDifferences = [{ group: 'agones.dev', kind: 'Fleet', jsonPointers: ['/spec/replicas'] }];
  const syncPolicy = { syncOptions: ['RespectIgnoreDifferences=true'] };
  const under = (spec, failing) =>
    examine([agones(), synced, scaler('arena'), { kind: 'Application', metadata: { name: 'games' }, spec }], {
      failing,
    });
  for (const [spec, ids] of [
    [{ ignoreDifferences, syncPolicy }, []],
    [{ ignoreDifferences }, ['replicas-contested']],
    [{ ignoreDifferences: [{ ...ignoreDifferences[0], name: 'other' }], syncPolicy }, ['replicas-contested']],
  ])
    t.same((await under(spec)).ids, ids);
  t.match(await under({ ignoreDifferences, syncPolicy }, { applications: 403 }), {
    ids: { length: 0 },
    notes: [
      /^Could not tell whether Argo CD Application games ignores replicas: missing permission to list applications/,
    ],
  });
});

const denials = (kind, name, user) => ({
  ...withMetadata(event(arena, 'ReplicaWriteDenied', 'in any words'), {
    annotations: {
      'agones-guard/writer-kind': kind,
      'agones-guard/writer-name': name,
      'agones-guard/user': user,
    },
  }),
  source: 'agones-guard',
  count: 2,
});

t.test('a person who tries twice is no pipeline', async (t) => {
  const account = 'system:serviceaccount:ci:deploy';
  for (const [name, user, ids] of [
    ['kubectl-patch', 'alice', []],
    ['kubectl-patch', account, ['replicas-contested']],
    [account, undefined, ['replicas-contested']],
  ])
    t.same((await examine([agones(), arena, scaler('arena'), denials('by-hand', name, user)])).ids, ids);
});

t.test('a HorizontalPodAutoscaler is still named on a Fleet whose count is kept', async (t) => {
  const kept = [
    agones(),
    guard(),
    quietFleet('arena', { annotations: { 'agones-guard/keep-replicas': 'true' } }),
    scaler('arena'),
  ];
  const hpa = 'system:serviceaccount:kube-system:horizontal-pod-autoscaler';
  const [finding] = (await examine([...kept, denials('operator', hpa, hpa)])).findings;
  t.match(finding, { id: 'replicas-contested', cause: /horizontal-pod-autoscaler" sets it too/ });
  t.notMatch(textOf(finding), "keep the autoscaler's count");
  t.same((await examine([...kept, denials('operator', 'matchmaker')])).ids, []);
});

t.test("a release's manifest shows that Helm sets the count, and Helm 4 is told to force it", async (t) => {
  const record = helmRecord('games', 'game', [
    make.fleet(undefined, 'arena', 3),
    make.fleet('elsewhere', 'lobby', 3),
  ]);
  for (const [managedFields, forces] of [
    [[AUTOSCALED], false],
    [[AUTOSCALED, applied('helm', {})], true],
  ]) {
    const metadata = { annotations: releasedBy('game', 'games'), managedFields };
    const games = ['arena', 'lobby'].flatMap((name) => [quietFleet(name, metadata), scaler(name)]);
    const { findings } = await examine([agones(), guard(), record, games], { scope: 'games' });
    t.match(findings, {
      length: 1,
      0: { object: 'Fleet/games/arena', cause: /the manifest of Helm release game/ },
    });
    t.equal(findings[0].steps[0].text.includes('--force-conflicts'), forces);
    t.match(
      findings[0].steps[0].text,
      /^In your chart, give the Fleet the annotation `agones-guard.keep-replicas: "true"`/,
    );
    t.match(commandsOf(findings[0]), 'agones-guard/keep-replicas=true');
  }
});

t.test("a writer is only a note to an account that cannot read the guard's setting", async (t) => {
  const contested = (annotations, options) =>
    examine(
      [
        agones(),
        guard(),
        quietFleet('arena', { annotations, managedFields: [applied('flux')] }),
        scaler('arena'),
      ],
      options,
    );
  for (const options of [
    { failing: { validatingwebhookconfigurations: 403 } },
    { readOnly: true },
    { guardSays: false },
  ]) {
    const { of, notes } = await contested({}, options);
    t.equal(of('replicas-contested'), undefined);
    t.match(notes.join(), '"flux" sets the replicas of autoscaled Fleet games/arena. That is harmless if');
    const optedOut = await contested({ 'agones-guard/keep-replicas': 'false' }, options);
    t.ok(optedOut.of('replicas-contested'), 'unless the Fleet has opted out');
  }
});

t.test("a read-only account learns the guard's settings from its Deployment", async (t) => {
  for (const [args, isFound] of [
    [['--mode=enforce'], true],
    [['--mode=enforce', '--keep-replicas'], false],
    [['--mode=enforce', '--fleet-mode=warn', '--keep-replicas'], true],
  ]) {
    const installed = structuredClone(guard());
    installed.find(({ kind }) => kind === 'Deployment').spec.template.spec.containers[0].args = args;
    const written = quietFleet('arena', { managedFields: [applied('flux')] });
    const { ids, skipCodes } = await examine([agones(), installed, written, scaler('arena')], {
      readOnly: true,
    });
    t.same(
      [ids.includes('replicas-contested'), skipCodes['replicas-contested']],
      [isFound, undefined],
      args.join(),
    );
  }
});

t.test('keep-replicas keeps nothing unless a guard enforces', async (t) => {
  const annotations = { 'agones-guard/keep-replicas': 'true' };
  const games = (managedFields) => [
    agones(),
    quietFleet('arena', { annotations, managedFields }),
    scaler('arena'),
  ];
  for (const [installed, options, why] of [
    [[], {}, 'no guard is installed'],
    [guard(), { modes: { fleet: 'warn' } }, "the guard's fleet rule does not enforce"],
  ]) {
    const said = `but ${why}, so nothing keeps its count.`;
    const written = await examine([...games([applied('flux')]), installed], options);
    t.match(written.of('replicas-contested'), { cause: said });
    t.equal(commandsOf(written.of('replicas-contested')), '');
    t.match((await examine([...games([AUTOSCALED]), installed], options)).notes.join(), said);
  }
  t.match(await examine([...games([applied('flux')]), guard()]), {
    ids: { length: 0 },
    notes: { length: 0 },
  });
});

t.test('a Fleet that is deleted with its autoscaler is no finding, in either order', async (t) => {
  const deleting = (object) => withMetadata(object, { deletionTimestamp: new Date().toISOString() });
  const failing = scaler('arena', WEBHOOK, { able: false });
  const said = event(failing, 'FleetAutoscaler', 'connection refused', 60);
  for (const objects of [
    [deleting(scaler('arena'))],
    [deleting(arena), failing, said],
    [arena, scaler('arena'), deleting(scaler('arena', undefined, { name: 'old' }))],
    // The Event is that of an earlier autoscaler of the same name.
    [arena, withMetadata(failing, { creationTimestamp: new Date().toISOString() }), said],
  ])
    t.same((await examine([agones(), objects])).ids, []);
});
