import t from 'tap';
import * as make from '../../sandbox/objects.js';
import {
  admit,
  controller,
  DELETING,
  install,
  releasedBy,
  servers,
  withMetadata,
} from '../../support/offline/fake-cluster.js';
import { deletion } from '../../support/reviews.js';

const service = { name: 'hook', namespace: 'n' };
const webhook = (name, type = 'Validating') =>
  make.webhookConfiguration(type, 'config', { name, clientConfig: { service } });
const crd = make.crd('agones.dev', 'Fleet');
const released = (annotations) =>
  withMetadata(crd, { annotations: { ...releasedBy('agones', 'n'), ...annotations } });
const converted = (object) => ({
  ...object,
  spec: { ...object.spec, conversion: { webhook: { clientConfig: { service } } } },
});
const KEEP = { 'helm.sh/resource-policy': 'keep' };
const elsewhere = controller('m');

// Each row: what the cluster holds, and the blockers of namespace n.
const ROWS = [
  ['nothing', [], ''],
  ['Agones in another namespace', [...install('m'), ...servers('m', 1)], ''],
  ['a validating webhook of Agones', [webhook('validations.agones.dev')], '1 webhook configuration'],
  ['a mutating one', [webhook('mutations.agones.dev', 'Mutating')], '1 webhook configuration'],
  ["someone else's webhook", [webhook('check.notagones.dev')], ''],
  ['a webhook that is being deleted', [withMetadata(webhook('x.agones.dev'), DELETING)], ''],
  ["Agones's APIService", [make.apiService('allocation.agones.dev', service)], '1 APIService'],
  [
    'an APIService that is being deleted',
    [withMetadata(make.apiService('allocation.agones.dev', service), DELETING)],
    '',
  ],
  ['an APIService of a look-alike group', [make.apiService('notagones.dev', service)], ''],
  ['a CRD of its Helm release', [released(), ...elsewhere], '1 CRD'],
  ['a CRD that Helm keeps', [released(KEEP)], ''],
  ['a kept CRD whose conversion webhook it runs', [converted(released(KEEP)), ...elsewhere], '1 CRD'],
  ['a CRD that is being deleted', [withMetadata(released(), DELETING), ...controller('n')], ''],
  ['a foreign CRD of its release', [converted(make.crd('example.com', 'Fleet'))], ''],
  ['the only controller', [crd, ...controller('n')], '1 CRD'],
  ['the only controller, down', [crd, ...controller('n', { available: false })], '1 CRD'],
  ['a controller and no CRD', controller('n'), ''],
  ['one of two controllers', [crd, ...controller('n'), ...elsewhere, ...servers('games', 1)], ''],
  [
    'a controller, beside one that is down',
    [crd, ...controller('n'), ...controller('m', { available: false })],
    '1 CRD',
  ],
  [
    'a controller, beside a Terminating one',
    [crd, ...controller('n'), ...controller('m', { terminating: true })],
    '1 CRD',
  ],
  [
    'GameServers of its own',
    [...elsewhere, ...servers('n', 1200), ...servers('games', 5)],
    '1,200 GameServers',
  ],
  ['GameServers that are leaving, with no controller', servers('n', 2, 'Ready', DELETING), '2 GameServers'],
  [
    'more than a page of them leaving',
    [...elsewhere, ...servers('n', 21, 'Ready', DELETING)],
    '21 GameServers',
  ],
  [
    'GameServers anywhere, and the only controller',
    [...controller('n'), ...servers('games', 1, 'Ready', DELETING)],
    '1 GameServer',
  ],
  [
    'a whole install',
    [...install('n'), ...servers('games', 3)],
    '2 webhook configurations, 1 APIService, 5 CRDs and 3 GameServers',
  ],
];

for (const [name, objects, blockers] of ROWS) {
  t.test(name, async (t) => {
    for (const cached of [undefined, objects]) {
      const { decision, reason, warnings } = await admit(deletion('n'), objects, { cached });
      t.same([decision, warnings], [blockers ? 'deny' : 'allow', []]);
      if (blockers) t.equal(reason.replace(/ depends? on the namespace$/, ''), blockers);
    }
  });
}

t.test('exemptions read nothing', async (t) => {
  for (const review of [deletion('n', DELETING), deletion('default')]) {
    t.match(await admit(review, [...install('n'), ...servers('default', 1)]), {
      decision: 'allow',
      calls: { length: 0 },
    });
  }
});

t.test('the override must be "true", and works when nothing can be read', async (t) => {
  const review = (value) => deletion('n', { annotations: { 'agones-guard/allow-deletion': value } });
  t.match(
    await admit(review('true'), install('n'), { failing: ['deployments', 'gameservers'], strict: true }),
    { allowed: true, decision: 'override' },
  );
  t.has(await admit(review('false'), install('n')), { decision: 'deny' });
});

t.test("another namespace's callers draw a warning", async (t) => {
  const url = (text) => ({ type: 'Webhook', webhook: { url: text } });
  const wasm = { type: 'Wasm', wasm: { from: { url: { service } } } };
  for (const [policy, warns, namespace = 'm'] of [
    [{ type: 'Webhook', webhook: { service } }, true],
    [wasm, true],
    [{ type: 'Chain', chain: [{ type: 'Schedule', schedule: { policy: wasm } }] }, true],
    [url('https://hook.n.svc.cluster.local:8000/scale'), true],
    [url('http://hook.n/scale'), true],
    [url('https://hook.n.example.com/scale'), false],
    [url('https://hook.nn.svc/scale'), false],
    [wasm, false, 'n'],
  ]) {
    const objects = [{ ...make.autoscaler(namespace, 'arena'), spec: { policy } }];
    const expected = warns ? ['FleetAutoscaler m/arena-scaler will lose Service hook'] : [];
    t.same((await admit(deletion('n'), objects, { cached: objects })).warnings, expected);
    if (warns) t.match((await admit(deletion('n'), [...objects, ...servers('n', 1)])).message, expected[0]);
  }
  t.match(await admit(deletion('n'), [], { failing: ['gameserverallocationpolicies'] }), {
    decision: 'allow',
  });
});

t.test('"when-idle" allows only what is proven idle', async (t) => {
  const review = deletion('n', { annotations: { 'agones-guard/allow-deletion': 'when-idle' } });
  const idle = servers('n', 1200);
  const verdict = async (objects, options) => {
    const { decision, message } = await admit(review, objects, options);
    return `${decision} ${/does not apply: (.*)/.exec(message)?.[1] ?? ''}`;
  };
  t.equal(await verdict([...elsewhere, ...idle]), 'override ');
  t.match((await admit(review, [...elsewhere, ...idle])).warnings[1], /next 5 s.*agones-guard teardown/);
  t.equal(
    await verdict([...elsewhere, ...idle, ...servers('n', 1, 'Reserved')]),
    'deny a match is in progress on reserved-0.',
  );
  t.match(
    await verdict([...controller('m', { available: false }), ...idle], { cached: elsewhere }),
    'deny no controller',
  );
  t.equal(await verdict([...install('n'), ...idle]), 'deny the namespace hosts Agones.');
  t.match(
    await verdict([...elsewhere, ...idle], { failing: ['apiservices'] }),
    'deny it could not be proven idle',
  );
});

t.test('a failed read', async (t) => {
  const failing = ['apiservices'];
  t.match(await admit(deletion('n'), [], { failing }), {
    allowed: true,
    decision: 'unchecked',
    warnings: [/cannot list apiservices/],
  });
  t.match(await admit(deletion('n'), [], { failing, strict: true }), {
    allowed: false,
    decision: 'unchecked',
  });
  t.match(await admit(deletion('agones-guard'), [], { failing, strict: true }), { allowed: true });
  t.has(await admit(deletion('n'), servers('n', 1), { failing }), { decision: 'deny' });
});

t.test('a denial never rests on a cache alone', async (t) => {
  for (const [name, cached, blockers] of ROWS.filter(([, , blockers]) => blockers)) {
    t.equal((await admit(deletion('n'), [], { cached })).decision, 'allow', `${name}: ${blockers}`);
  }
});

t.test('GameServers that a controller is releasing draw a warning, and no denial', async (t) => {
  t.match(await admit(deletion('n'), [...elsewhere, ...servers('n', 2, 'Ready', DELETING)]), {
    allowed: true,
    code: 'servers-leaving',
    warnings: [/stays Terminating until Agones has released/],
  });
});

t.test('the reason counts its blockers in good grammar', async (t) => {
  const reasonOf = async (objects) => (await admit(deletion('n'), [...elsewhere, ...objects])).reason;
  t.equal(await reasonOf(servers('n', 1)), '1 GameServer depends on the namespace');
  t.equal(await reasonOf(servers('n', 2)), '2 GameServers depend on the namespace');
  t.match(await reasonOf([webhook('x.agones.dev'), ...servers('n', 1)]), /1 GameServer depend on/);
});
