// The chart's match conditions spare the guard only those requests that it would have let through unchanged, and what
// they refuse while the guard is down never passes unchecked while it is up.
import assert from 'node:assert/strict';
import { Environment } from '@marcbachmann/cel-js';
import fc from 'fast-check';
import t from 'tap';
import { USERS } from '../../dist/rules/exempt.js';
import { RULES } from '../../dist/rules/index.js';
import { readsOf } from '../../dist/rules/rule.js';
import * as make from '../sandbox/objects.js';
import { rendered } from '../support/chart.js';
import {
  activeAutoscaler,
  admit,
  controller,
  DELETING,
  fleetWith,
  hookAccount,
  hookJob,
  ownConfiguration,
  withMetadata,
  withPods,
} from '../support/offline/fake-cluster.js';
import { property } from '../support/properties.js';
import { creation, deletion, eviction, removal, write } from '../support/reviews.js';

const cel = new Environment({ unlistedVariablesAreDyn: true, enableOptionalTypes: true, homogeneousAggregateLiterals: false });
/** Whole numbers are CEL's int. */
const typed = (json) =>
  JSON.parse(JSON.stringify(json ?? null), (_, value) => (Number.isInteger(value) ? BigInt(value) : value));

function isSent({ rules, matchConditions }, { request }) {
  const resource = [request.resource.resource, request.subResource].filter(Boolean).join('/');
  const variables = { request: typed(request), object: typed(request.object), oldObject: typed(request.oldObject) };
  return (
    rules.some(({ operations, resources }) => operations.includes(request.operation) && resources.includes(resource)) &&
    matchConditions.every(({ expression }) => cel.evaluate(expression, variables))
  );
}

const EXEMPT = ['manager', 'system:serviceaccount:backend:*'];
const user = fc.oneof(
  fc.constant('admin'),
  fc.constantFrom(...USERS.collector),
  fc.constantFrom(
    ...[...Object.values(USERS).flat(), ...EXEMPT].flatMap((name) => [name.replace('*', 'x'), name.replace(/.?\*?$/, '')]),
    'system:serviceaccount:agones-system:agones-controller',
    'system:serviceaccount:kube-system:argocd-application-controller',
  ),
);
const choice = (key) =>
  fc
    .constantFrom(undefined, undefined, 'true', ' True', 'false', 'FALSE ', 'yes', '', 'when-idle')
    .map((value) => (value === undefined ? {} : { annotations: { [`agones-guard/${key}`]: value } }));
const marks = fc
  .tuple(choice('allow-deletion'), fc.constantFrom({}, {}, {}, DELETING))
  .map(([override, deleting]) => ({ ...override, ...deleting }));

const [fleet, set, match, pod] = withPods(fleetWith('n', 'arena', ['Allocated']));
const count = fc.option(fc.nat(1), { nil: undefined });
const scalable = fc
  .tuple(fc.constantFrom(fleet, set), count, fc.option(fc.record({ replicas: count, allocatedReplicas: count, reservedReplicas: count }), { nil: undefined }))
  .map(([object, replicas, status]) => ({ ...object, spec: { ...object.spec, replicas }, status }));
const released = withMetadata({ ...set, spec: {} }, { ownerReferences: [], labels: { 'agones-guard/draining': 'true' } });
const deleted = fc
  .tuple(
    fc.oneof(
      scalable,
      fc.constantFrom('Allocated', 'Reserved', 'Ready', 'Shutdown').map((state) => ({ ...match, status: { state } })),
      fc.constantFrom(released, pod, ...make.sdkAccess('n'), make.claim('n', 'save'), make.node('node-1'), make.crd('agones.dev', 'Fleet'), make.crd('notagones.dev', 'Fleet')),
    ),
    marks,
  )
  .map(([object, metadata]) => removal(withMetadata(object, metadata)));
const written = fc
  .tuple(fc.nat(1), fc.constantFrom(0, 1, 5), choice('keep-replicas'), choice('keep-replicas'), fc.boolean())
  .map(([from, to, before, after, scale]) => {
    const review = write('n', 'arena', from, to, { scale, metadata: before });
    if (!scale) review.request.object = make.fleet('n', 'arena', to, after);
    return review;
  });
const others = fc.oneof(
  fc.tuple(fc.constantFrom('n', 'agones-system'), marks).map(([name, metadata]) => deletion(name, metadata)),
  fc.constantFrom(hookAccount('agones-system'), hookJob('agones-system'), make.serviceAccount('n', 'other')).map((object) => creation(object)),
  fc.constant(eviction('n', pod.metadata.name)),
);
const review = fc
  .tuple(fc.oneof({ arbitrary: deleted, weight: 4 }, { arbitrary: written, weight: 2 }, others), user, fc.constantFrom({}, { preconditions: { uid: 'set' } }))
  .map(([body, username, options]) => ({ ...body, request: { ...body.request, options, userInfo: { username } } }));
const READS = [...new Set(RULES.flatMap(readsOf).map(({ kind }) => kind.resource.plural))];
const failures = fc.tuple(fc.oneof(fc.constant(READS), fc.subarray(READS)), fc.constantFrom(401, 403, 429, 500, 504));

/** A set's Fleet has gone, so that the collector's request would release it. */
const clusterFor = ({ request: { oldObject } }) =>
  structuredClone([
    oldObject?.kind === 'GameServerSet' ? oldObject : fleet,
    ...[make.namespace('n'), ...controller('agones-system'), ownConfiguration()],
    ...[match, pod, activeAutoscaler('n', 'arena')],
  ]);

for (const values of [{}, { keepReplicas: true, strict: true, exemptUsers: EXEMPT }]) {
  const objects = await rendered(values);
  const [mutating, validating] = ['Mutating', 'Validating'].map(
    (type) => objects.find(({ kind }) => kind === `${type}WebhookConfiguration`).webhooks,
  );
  const judge = (body, options) =>
    admit(body, clusterFor(body), { ...values, exemptUser: values.exemptUsers, timeMs: 10_000, ...options });

  property(
    t,
    `with ${JSON.stringify(values)}, a request is judged once, or needs no verdict`,
    [review],
    async (body) => {
      const sent = validating.filter((webhook) => isSent(webhook, body));
      assert.ok(sent.length <= 1);
      if (sent.length === 0) assert.ok((await judge(body)).allowed);
      const { patch } = await judge(body, { route: 'mutate' });
      if (patch) assert.ok(mutating.some((webhook) => isSent(webhook, body)));
      assert.equal((await judge(body, { mode: 'dry-run' })).code === 'would-keep', Boolean(patch));
    },
    1000,
  );

  const required = validating.filter(({ failurePolicy }) => failurePolicy === 'Fail');
  const refusedWhileDown = (body) => required.filter((webhook) => isSent(webhook, body));
  const seen = new Set();
  property(
    t,
    `with ${JSON.stringify(values)}, no failed read lets a request pass that a guard that is down refuses`,
    [review.filter((body) => refusedWhileDown(body).length > 0), failures, fc.boolean()],
    async (body, [plurals, status], hasCaches) => {
      seen.add(refusedWhileDown(body)[0].name);
      const failing = Object.fromEntries(plurals.map((plural) => [plural, status]));
      const { allowed, decision } = await judge(body, { failing, cached: hasCaches ? clusterFor(body) : undefined });
      if (!allowed) return;
      assert.notEqual(decision, 'unchecked');
      assert.ok((await judge(body)).allowed, 'it passed, but a guard that can read refuses it');
    },
    400,
  );
  t.test('that reached every webhook that fails closed', async (t) => t.same([...seen].sort(), required.map(({ name }) => name).sort()));
}
