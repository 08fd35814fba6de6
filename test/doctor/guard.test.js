// The findings about the guard itself, and the notes on what it is told to leave alone.
import t from 'tap';
import { PROBE } from '../../dist/names.js';
import { RULES } from '../../dist/rules/index.js';
import * as make from '../sandbox/objects.js';
import { textOf } from '../support/cluster.js';
import { withMetadata } from '../support/offline/fake-cluster.js';
import { agones, commandsOf, examine, guard, quietFleet, scaler, without } from './world.js';

const SILENT = { guardSays: false };

t.test('guard-inactive', async (t) => {
  for (const [objects, options, cause, advice] of [
    [
      guard({ available: 0 }),
      SILENT,
      /no available replica.*fails open, so that is not protected/,
      'Restore Deployment',
    ],
    [guard({ caBundle: '' }), SILENT, 'not trusted: its caBundle is empty', 'Restart it'],
    [
      without(guard(), 'Deployment'),
      SILENT,
      'its Service or Deployment is gone',
      'or upgrade its Helm release',
    ],
    [without(guard(), 'ValidatingWebhookConfiguration'), {}, 'Its Deployment exists, but', 'install.yaml'],
    [
      guard(),
      { guardSays: [`${PROBE.failedRead}Unauthorized`] },
      'cannot read the cluster: Unauthorized.',
      'for a new token',
    ],
  ]) {
    const { findings } = await examine([agones(), objects], options);
    t.match(findings, { length: 1, 0: { id: 'guard-inactive', cause } });
    t.match(textOf(findings[0]), advice);
  }
  const gone = (await examine([agones(), without(guard(), 'Namespace', 'Service')], SILENT)).of(
    'guard-inactive',
  );
  t.match(textOf(gone), 'helm install --create-namespace');
  t.notMatch(textOf(gone), 'upgrade');
});

t.test('a Service that cannot be read is not taken for one that has gone', async (t) => {
  const finding = (await examine([agones(), guard()], { ...SILENT, failing: { services: 403 } })).of(
    'guard-inactive',
  );
  t.notMatch(finding.cause, 'is gone');
  t.notMatch(commandsOf(finding), 'delete');
});

t.test(
  'a missing right explains a failed read only if the guard tries that right, in whatever words',
  async (t) => {
    const lacking = (right) => ({
      guardSays: [`${PROBE.failedRead}some other words`],
      refused: ({ verb, resource }, user) =>
        user.endsWith(':agones-guard') && `${verb} ${resource}` === right,
    });
    t.same((await examine([agones(), guard()], lacking('list apiservices'))).ids, ['guard-misconfigured']);
    t.same((await examine([agones(), guard()], lacking('watch apiservices'))).ids, [
      'guard-inactive',
      'guard-misconfigured',
    ]);
  },
);

const lessWebhooks = (objects, isLost) =>
  objects.map((each) =>
    each.webhooks ? { ...each, webhooks: each.webhooks.filter(({ name }) => !isLost(name)) } : each,
  );

t.test('every webhook, policy and binding of the chart is missed', async (t) => {
  const lacking = async (objects, options) =>
    (await examine([agones(), objects], options)).findings.map(
      ({ id, cause }) => `${id}: ${cause.split(',')[0]}`,
    );
  for (const { name } of guard().flatMap(({ webhooks = [] }) => webhooks))
    t.same(await lacking(lessWebhooks(guard(), (each) => each === name)), [
      `guard-misconfigured: The guard lacks the webhook ${name}`,
    ]);
  for (const { kind, metadata } of guard().filter((each) => each.kind.includes('Policy')))
    for (const readOnly of [false, true])
      t.same(await lacking(without(guard(), `${kind}/${metadata.name}`), { readOnly }), [
        `guard-misconfigured: The guard lacks the ${kind} ${metadata.name}`,
      ]);
});

const POLICIES = ['ValidatingAdmissionPolicy', 'ValidatingAdmissionPolicyBinding'];
const onlyWarning = (options) =>
  lessWebhooks(without(guard(options), ...POLICIES), (name) => /^(required-|releases)/.test(name));

t.test('a guard that only warns needs none of what enforcing adds', async (t) => {
  const modes = Object.fromEntries(RULES.map(({ name }) => [name, 'warn']));
  for (const options of [{ modes }, { readOnly: true }])
    t.same((await examine([agones(), onlyWarning()], options)).ids, []);
});

t.test('a guard that is down says what is refused meanwhile', async (t) => {
  const causeOf = async (objects) => (await examine([agones(), objects], SILENT)).of('guard-inactive').cause;
  t.match(
    await causeOf(guard({ available: 0 })),
    /refuses to delete Agones's namespace.*a locked Fleet, a deleted Fleet's set that has a match and a CRD of Agones\./,
  );
  t.match(
    await causeOf(onlyWarning({ available: 0 })),
    /replica\. The guard fails open, so nothing is protected/,
  );
});

t.test('policies that have outlived the guard', async (t) => {
  const { findings } = await examine([agones(), guard().filter(({ kind }) => POLICIES.includes(kind))]);
  t.match(findings, { length: 1, 0: { id: 'guard-inactive', cause: /^The guard has gone/ } });
  t.match(
    commandsOf(findings[0]),
    /^kubectl delete validatingadmissionpolicybinding agones-guard agones-guard-matches .*\nkubectl delete validatingadmissionpolicy /,
  );
  t.match(textOf(findings[0]), 'This ends any match whose set the guard did not release');
});

t.test('a rule that does not enforce is a note', async (t) => {
  const { ids, notes } = await examine([agones(), guard()], { modes: { fleet: 'warn', pod: 'dry-run' } });
  t.same([ids, notes.length], [[], 1]);
  t.match(notes[0], /^The guard does not enforce fleet \(warn\) and pod \(dry-run\)\./);
});

t.test('a configuration that has been renamed', async (t) => {
  const objects = guard();
  objects.at(-1).metadata.name = 'prod-agones-guard';
  const { findings, text } = await examine([agones(), objects]);
  t.match(findings, {
    length: 1,
    0: {
      id: 'guard-misconfigured',
      object: 'ValidatingWebhookConfiguration/prod-agones-guard',
      cause: "a Node's deletion passes unchecked",
    },
  });
  t.match(textOf(findings[0]), 'namePrefix');
  t.match(text, /^Guard: namespace enforce/m);

  const policy = withMetadata(
    objects.find(({ kind }) => kind === 'ValidatingAdmissionPolicy'),
    { name: 'prod-agones-guard' },
  );
  const foreign = { kind: policy.kind, metadata: { name: 'protect-agones-guard' } };
  const beside = await examine([agones(), guard(), objects.at(-1), policy, foreign]);
  t.same(
    beside.findings.flatMap((each) => commandsOf(each).match(/delete \S+ \S+ --/g)),
    [
      'delete validatingwebhookconfiguration prod-agones-guard --',
      'delete validatingadmissionpolicy prod-agones-guard --',
    ],
  );
});

t.test('an account that may not ask the guard still sees one that is down', async (t) => {
  const readOnly = true;
  const healthy = await examine([agones(), guard()], { readOnly });
  t.same(healthy.ids, []);
  t.has(healthy.skipCodes, { 'guard-inactive': 'privileged', 'guard-misconfigured': 'privileged' });
  for (const objects of [guard({ available: 0 }), guard({ caBundle: '' }), without(guard(), 'Service')])
    t.same((await examine([agones(), objects], { readOnly })).ids, ['guard-inactive']);
});

t.test('overrides are notes, not findings', async (t) => {
  const { ids, notes } = await examine([
    without(agones(), 'Namespace/games'),
    make.namespace('games', { annotations: { 'agones-guard/allow-deletion': 'true' } }),
    quietFleet('arena', { annotations: { 'agones-guard/allow-replica-writes': 'true' } }),
  ]);
  t.same(ids, []);
  t.match(notes, [/^Fleet games\/arena has the override/, /^Namespace games has the override/]);
});

t.test("so is an Agones that the guard's selector leaves out", async (t) => {
  const tagged = make.namespace('tagged', { labels: { guarded: 'yes' } });
  const some = await examine([
    agones(),
    tagged,
    guard({ namespaceSelector: { matchLabels: { guarded: 'yes' } } }),
  ]);
  t.same(
    [some.ids, some.notes],
    [[], ["Namespace agones-system hosts Agones, but the guard's namespaceSelector leaves it out."]],
  );
  const all = await examine([agones(), guard()]);
  t.same([all.ids, all.skipped, all.notes], [[], [], []]);
});

t.test('a namespaceSelector that covers no namespace is named, and skips no check', async (t) => {
  const only = (name) => guard({ namespaceSelector: { matchLabels: { only: name } } });
  for (const readOnly of [false, true]) {
    const { findings, skipCodes } = await examine([agones(), only('none')], { readOnly });
    t.match(findings, { length: 1, 0: { id: 'guard-misconfigured', cause: /covers no namespace/ } });
    t.same(
      Object.values(skipCodes).filter((code) => code !== 'privileged'),
      [],
    );
  }
  const permanent = await examine([
    make.namespace('default', { labels: { only: 'default' } }),
    agones(),
    only('default'),
  ]);
  t.same(
    [permanent.ids, permanent.skipped],
    [[], []],
    'one that covers only a namespace that cannot be deleted is asked',
  );
});

t.test("the guard does not need the right to read Argo CD's Applications", async (t) => {
  const lacking = async (plural) =>
    (await examine([agones(), guard()], { refused: ({ resource }) => resource === plural })).ids;
  t.same(
    [await lacking('applications'), await lacking('persistentvolumeclaims')],
    [[], ['guard-misconfigured']],
  );
});

t.test('what a stopped teardown left is a note only while it still stands', async (t) => {
  const annotations = { 'agones-guard/drained-from': '5' };
  const mark = { 'f:metadata': { 'f:annotations': { 'f:agones-guard/drained-from': {} } } };
  const count = { 'f:spec': { 'f:replicas': {} } };
  const drained = (...owned) =>
    quietFleet('arena', { annotations, managedFields: owned.map((fieldsV1) => ({ fieldsV1 })) });
  const applied = scaler('arena');
  applied.metadata.annotations = { 'agones-guard/paused-for': 'arena' };
  for (const [objects, notes] of [
    [
      drained({ ...mark, ...count }),
      ['Fleet games/arena was scaled down from 5 by a teardown that has not finished.'],
    ],
    [drained(mark, count), []],
    [[quietFleet('arena'), applied], []],
  ])
    t.same((await examine([agones(), objects])).notes, notes);
});

t.test('the right to delete servers is needed only while the drain rule enforces', async (t) => {
  const refused = ({ verb, resource }, user) =>
    user.endsWith(':agones-guard') && `${verb} ${resource}` === 'delete gameservers';
  t.same((await examine([agones(), guard()], { refused, modes: { drain: 'warn' } })).ids, []);
  const { findings } = await examine([agones(), guard()], { refused });
  t.match(findings, [
    { id: 'guard-misconfigured', cause: 'lacks the permission to delete gameservers.agones.dev,' },
  ]);
});

t.test("the guard's settings may come in several warnings", async (t) => {
  t.match(
    (await examine([agones(), guard()])).text,
    /^Guard: namespace enforce, .*, pod enforce, keep-replicas false\.$/m,
  );
});

t.test('one slow read is no finding', async (t) => {
  const guardSaysOnce = [`${PROBE.failedRead}the API server did not answer in time`];
  t.same([(await examine([agones(), guard()], { guardSaysOnce })).ids, guardSaysOnce], [[], []]);
});
