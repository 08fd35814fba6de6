// What holds for any cluster and any review.
import assert from 'node:assert/strict';
import fc from 'fast-check';
import t from 'tap';
import { failsClosedWith } from '../../../dist/rules/fail-closed.js';
import { planFor } from '../../../dist/commands/plan.js';
import { renderCommand } from '../../../dist/output/command.js';
import { renderMessage } from '../../../dist/output/message.js';
import { commandsIn, stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  controller,
  DELETING,
  fakeApi,
  hookAccount,
  install,
  releasedBy,
  servers,
  withMetadata,
} from '../../support/offline/fake-cluster.js';
import { releasing } from '../../support/offline/draining.js';
import { hostileText, property } from '../../support/properties.js';
import { creation, deletion, removal, write } from '../../support/reviews.js';

const place = fc.constantFrom('n', 'n', 'm', 'games');
const maybe = (arbitrary) => fc.option(arbitrary, { nil: undefined, freq: 2 });

const anInstall = fc
  .record({
    namespace: place,
    available: fc.boolean(),
    helm: fc.boolean(),
    owner: maybe(hostileText),
    gone: fc.subarray([...Array(16).keys()], { maxLength: 4 }),
  })
  .map(({ namespace, available, helm, owner, gone }) => {
    const annotations = {
      ...(helm && releasedBy('agones', namespace)),
      ...(owner && { 'argocd.argoproj.io/tracking-id': owner }),
    };
    return install(namespace, { available, annotations }).filter(
      (_, index) => index === 0 || !gone.includes(index),
    );
  });
const extraCrds = fc
  .array(
    fc.record({ release: fc.constantFrom('a', 'b', 'c', 'd'), converted: fc.boolean(), kept: fc.boolean() }),
    { maxLength: 12 },
  )
  .map((all) =>
    all.map(({ release, converted, kept }, index) => {
      const crd = withMetadata(make.crd('extra.agones.dev', `Extra${index}`), {
        annotations: { ...releasedBy(release, 'n'), ...(kept && { 'helm.sh/resource-policy': 'keep' }) },
      });
      if (converted)
        crd.spec.conversion = { webhook: { clientConfig: { service: { name: 'x', namespace: 'n' } } } };
      return crd;
    }),
  );
const deadHooks = fc.subarray(['Validating', 'Mutating']).map((types) =>
  types.map((type) =>
    make.webhookConfiguration(type, 'old', {
      name: 'old.agones.dev',
      rules: [{ operations: ['UPDATE'], resources: ['*'] }],
      clientConfig: { service: { name: 'x', namespace: 'n' } },
    }),
  ),
);
const games = fc
  .record({
    namespace: place,
    fleets: fc.nat(30),
    idle: fc.nat(60),
    busy: fc.nat(2),
    leaving: fc.boolean(),
    scaled: fc.boolean(),
    world: fc.constantFrom(false, false, true),
  })
  .map(({ namespace, fleets, idle, busy, leaving, scaled, world }) => [
    ...(namespace === 'n' ? [] : [make.namespace(namespace)]),
    ...(world ? [make.savingTo(make.fleet(namespace, 'world', 1), 'save')] : []),
    ...Array.from({ length: fleets }, (_, index) => ({
      ...make.fleet(namespace, `f${index}`, 1),
      status: { allocatedReplicas: index % 2 },
    })),
    ...servers(namespace, idle, 'Ready', leaving ? DELETING : {}),
    ...servers(namespace, busy, 'Allocated'),
    ...(scaled ? [activeAutoscaler(namespace, 'f0')] : []),
  ]);
const second = fc
  .record({ available: fc.boolean(), terminating: fc.boolean() })
  .map((options) => controller('second', options));
const cluster = fc
  .tuple(
    maybe(anInstall),
    maybe(second),
    maybe(extraCrds),
    maybe(deadHooks),
    maybe(games),
    maybe(fc.constant(releasing())),
  )
  .map((parts) => [make.namespace('n'), ...parts.flatMap((part) => part ?? [])]);

/** Most random clusters have no controller or no guard, and so never get the steps that delete the Fleets. */
const oftenDraining = fc.oneof(
  cluster,
  fc
    .tuple(fc.constantFrom('n', 'm'), games)
    .map(([home, some]) => [make.namespace('n'), ...install(home), ...releasing(), ...some]),
);

const review = fc.oneof(
  fc.constant(deletion('n')),
  fc.constantFrom(
    removal(make.fleet('n', 'f0', 1)),
    removal(servers('n', 1, 'Allocated')[0]),
    removal(make.crd('agones.dev', 'Fleet')),
    creation(hookAccount('n')),
  ),
  fc
    .tuple(
      place,
      fc.nat(3),
      fc.nat(3),
      fc.boolean(),
      fc.oneof(hostileText, fc.constant('system:serviceaccount:n:agones-controller')),
      maybe(hostileText),
    )
    .map(([namespace, from, to, scale, username, fieldManager]) =>
      write(namespace, 'f0', from, to, { scale, userInfo: { username }, options: { fieldManager } }),
    ),
);
const failing = fc.subarray(
  [
    ...[
      'validatingwebhookconfigurations',
      'mutatingwebhookconfigurations',
      'apiservices',
      'customresourcedefinitions',
      'deployments',
    ],
    ...['namespaces', 'gameservers', 'gameserversets', 'fleets', 'fleetautoscalers', 'clusterroles'],
  ],
  { maxLength: 3 },
);

/** Replaces one value, anywhere in a review, with any JSON. */
const mangled = fc
  .tuple(review, fc.array(fc.nat(), { maxLength: 5 }), fc.oneof(fc.jsonValue(), hostileText))
  .map(([sound, route, value]) => {
    const root = { body: JSON.parse(JSON.stringify(sound)) };
    let [parent, key] = route.length > 0 ? [root.body, 'request'] : [root, 'body'];
    for (const turn of route) {
      const keys = typeof parent[key] === 'object' ? Object.keys(parent[key] ?? {}) : [];
      if (keys.length > 0) [parent, key] = [parent[key], keys[turn % keys.length]];
    }
    parent[key] = value;
    return root.body;
  });

property(
  t,
  'no review crashes it, and the UID always comes back',
  [fc.oneof(review, mangled, mangled), cluster],
  async (body, objects) => {
    const answer = await admit(body, objects).catch((error) => assert.equal(error.statusCode, 400, error));
    if (!answer) return;
    assert.equal(answer.uid, body.request.uid);
    assert.doesNotMatch(answer.reason, /internal error/);
    for (const warning of answer.warnings) assert.match(warning, /^\P{Cc}{1,120}$/u);
    if (!answer.allowed) assert.deepEqual([answer.status.code, answer.status.reason], [403, 'Forbidden']);
  },
  500,
);

property(
  t,
  'a name in a request never alters the path that is read',
  [hostileText, hostileText],
  async (namespace, name) => {
    fc.pre(name !== '');
    for (const body of [deletion(name), write(namespace, name, 1, 2, { scale: true })]) {
      for (const call of (await admit(body, [])).calls) {
        const { pathname, searchParams } = new URL(call, 'https://localhost');
        assert.match(
          decodeURIComponent(pathname),
          /^\/apis\/[^/]+\/v1\/(namespaces\/[^/]+\/(gameservers|fleetautoscalers|fleets\/[^/]+)|[a-z]+)$/,
        );
        assert.ok([...searchParams.keys()].every((key) => ['limit', 'fieldSelector'].includes(key)));
      }
    }
  },
);

property(
  t,
  'dry-run and warn never deny, and dry-run says nothing',
  [review, cluster, failing, fc.constantFrom('warn', 'dry-run')],
  async (body, objects, failing, mode) => {
    const { allowed, warnings } = await admit(body, objects, {
      failing,
      mode,
      strict: true,
    });
    assert.ok(allowed);
    if (mode === 'dry-run') assert.deepEqual(warnings, []);
  },
);

property(
  t,
  'neither a read error nor a stale cache turns an allow into a deny',
  [review, cluster, failing, maybe(cluster)],
  async (body, objects, failing, cached) => {
    fc.pre((await admit(body, objects)).allowed);
    const forbidden = Object.fromEntries(failing.map((plural) => [plural, 403]));
    // test/manifests/conditions.test.js holds the requests that fail closed to those that a dead guard refuses.
    const failsClosed = failsClosedWith({ agonesNamespace: 'agones-system' })(body.request);
    const passesOrWaits = ({ allowed, status }) => allowed || (failsClosed && status.code === 429);
    assert.ok(passesOrWaits(await admit(body, objects, { failing: forbidden, cached })));
    const slow = await admit(body, objects, { failing, cached });
    assert.ok(passesOrWaits(slow) || slow.code === 'too-slow-to-check');
  },
  600,
);

const ORDER = [
  /delete fleetautoscalers/,
  /kubectl scale|delete fleets/,
  /kubectl patch gameservers/,
  /kubectl wait .*=3\dm/,
  /helm uninstall/,
  /delete apiservice/,
  /delete customresourcedefinition/,
  /delete clusterrole/,
  /delete namespace/,
];

/** How many denials of the next property delete the Fleets, and how many scale them. */
const ways = { 'delete fleets': 0, 'scale fleets': 0 };

property(
  t,
  'the steps keep their order, and fit the screen',
  [oftenDraining, maybe(failing)],
  async (objects, failing) => {
    const { allowed, message } = await admit(deletion('n'), objects, { failing });
    fc.pre(!allowed);
    assert.ok(message.split('\n').length <= 45, message);
    for (const way of Object.keys(ways))
      if (message.includes(`kubectl ${way} `) || message.includes(`kubectl ${way},`)) ways[way]++;
    const ranks = stepsIn(message)
      .map((line) => ORDER.findIndex((pattern) => pattern.test(line)))
      .filter((rank) => rank >= 0);
    assert.deepEqual(
      ranks,
      ranks.toSorted((a, b) => a - b),
      message,
    );
    for (const line of stepsIn(message)) {
      // A selector, like --all, implies it.
      if (/^kubectl delete (?!namespace)/.test(line)) assert.match(line, /--ignore-not-found|--all| -A /);
      if (/kubectl (delete|wait)/.test(line)) assert.match(line, /--timeout=/);
    }
    if (!message.includes('hosts Agones')) assert.doesNotMatch(message, /all-namespaces|uninstall|crd/i);
    assert.match(commandsIn(message).at(-1), /allow-deletion=true/);
  },
  1000,
);

t.test('that covered both ways to drain a Fleet', async (t) => {
  for (const [way, count] of Object.entries(ways)) t.ok(count >= 10, `${way}: ${count}`);
});

property(t, 'plan and the webhook agree', [cluster], async (objects) => {
  const webhook = await admit(deletion('n'), objects, { cached: objects });
  const { verdict } = await planFor('n', fakeApi(objects));
  assert.deepEqual([verdict.decision, verdict.reason], [webhook.decision, webhook.reason]);
  // Steps that do not fit in a denial are left to `plan`.
  if (verdict.denial && !webhook.message.includes('This prints the commands'))
    assert.deepEqual(commandsIn(renderMessage(verdict.denial)), commandsIn(webhook.message));
});

property(
  t,
  'nothing that can end a match comes before a drain, unless its step says so',
  [oftenDraining],
  async (objects) => {
    const { denial } = await admit(deletion('n'), objects);
    // Deleting Fleets drains them only if the guard releases their sets, and never if one can host a world.
    const names = objects.map(({ metadata }) => metadata.name);
    const deletesFleets = denial?.steps.some(({ commands }) =>
      /delete fleets /.test(commands.map((each) => renderCommand(each))),
    );
    if (deletesFleets) assert.ok(names.includes('agones-guard-matches') && !names.includes('world'));
    // The namespace's own deletion is judged again.
    const risky =
      /delete (gameserversets|gameservers|pods|customresourcedefinition)\b|"finalizers"|helm uninstall/;
    const firstWith = (pattern) =>
      denial?.steps.findIndex(({ commands }) => commands.some((each) => pattern.test(renderCommand(each)))) ??
      -1;
    const first = firstWith(risky);
    fc.pre(first >= 0);
    const drain = firstWith(/--for=delete/);
    const hasCrd =
      !objects.some(({ kind }) => kind === 'CustomResourceDefinition') ||
      objects.some(({ metadata }) => metadata.name === 'gameservers.agones.dev');
    fc.pre(hasCrd);
    assert.ok((drain >= 0 && drain < first) || /This ends/.test(denial.steps[first].text.join(' ')));
  },
);
