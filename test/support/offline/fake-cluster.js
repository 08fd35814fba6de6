// An in-memory API, for the rules' tables and properties. test/e2e holds the same rules to a real one.
import assert from 'node:assert/strict';
import { AsyncLocalStorage } from 'node:async_hooks';
import { Admission } from '../../../dist/webhook/admission/admit.js';
import { cachedKinds } from '../../../dist/webhook/admission/reads.js';
import { Cache } from '../../../dist/kubernetes/client/cache.js';
import { ApiError, pathOf as callPath } from '../../../dist/kubernetes/client/call.js';
import { clusterOf } from '../../../dist/kubernetes/client/reader.js';
import { ObjectWriter } from '../../../dist/kubernetes/client/writer.js';
import { after } from '../../../dist/deadline.js';
import { RULES } from '../../../dist/rules/index.js';
import { readsOf } from '../../../dist/rules/rule.js';
import { smallSet } from '../../sandbox/agones/agones-manifests.js';
import * as make from '../../sandbox/objects.js';
import { select } from './select.js';

/**
 * `failing` lists the plurals whose reads fail, or maps each to an HTTP status. `calls` records every call.
 * Without `selectable`, GameServers have the CRD of Agones before 1.58. Each call waits for `before(call)`.
 * `deleted` records the names that were deleted, whose objects then stay, with a deletionTimestamp.
 * A patch is merged into the object's metadata and spec.
 */
export function fakeApi(objects, failing = [], { selectable = true, before } = {}) {
  const [calls, deleted] = [[], []];
  const faults = Array.isArray(failing)
    ? Object.fromEntries(failing.map((plural) => [plural, 500]))
    : failing;
  async function send(call) {
    const { verb, resource, namespace, name, query = {}, metadataOnly, asTable } = call;
    calls.push(callPath(call));
    if (before) await before(call);
    if (faults[resource.plural]) throw ApiError.fromResponse(call, faults[resource.plural], 'injected fault');
    if (!selectable && resource.plural === 'gameservers' && query.fieldSelector?.includes('status.'))
      throw ApiError.fromResponse(call, 400, 'field label not supported');
    const found = select(objects, {
      plural: resource.plural,
      namespace,
      names: name && [name],
      ...query,
    }).map((object) => (metadataOnly ? { metadata: object.metadata } : object));
    if (verb === 'delete') {
      if (found.length === 0) throw ApiError.fromResponse(call, 404, 'not found');
      if (Object.entries(call.body.preconditions).some(([key, value]) => found[0].metadata[key] !== value))
        throw ApiError.fromResponse(call, 409, 'precondition failed');
      Object.assign(found[0].metadata, DELETING, { resourceVersion: 'deleted' });
      deleted.push(name);
      return { body: found[0] };
    }
    if (verb === 'patch') {
      const { metadata, spec } = call.body;
      if (found.length === 0) throw ApiError.fromResponse(call, 404, 'not found');
      const [stored] = found;
      if (['uid', 'resourceVersion'].some((key) => key in metadata && stored.metadata[key] !== metadata[key]))
        throw ApiError.fromResponse(call, 409, 'precondition failed');
      const labels = { ...stored.metadata.labels, ...metadata.labels };
      Object.assign(stored.metadata, metadata, { labels, resourceVersion: 'patched' });
      Object.assign(stored.spec, spec);
      return { body: stored };
    }
    if (verb === 'get') {
      if (found.length === 0) throw ApiError.fromResponse(call, 404, 'not found');
      return { body: found[0] };
    }
    const start = Number(query.continue ?? 0);
    const end = start + Number(query.limit ?? Infinity);
    const metadata =
      end < found.length ? { continue: String(end), remainingItemCount: found.length - end } : {};
    const items = found.slice(start, end);
    return { body: { metadata, ...(asTable ? tableOf(items, query.includeObject) : { items }) } };
  }
  return { send, calls, deleted };
}

const tableOf = (servers, includeObject) => ({
  columnDefinitions: [{ name: 'Name' }, { name: 'State' }, { name: 'Node' }],
  rows: servers.map(({ metadata, status }) => ({
    cells: [metadata.name, status?.state, status?.nodeName],
    object: includeObject === 'None' ? null : { metadata: { ...metadata } },
  })),
});

/** The rule on whose behalf a call is made. */
const judging = new AsyncLocalStorage();

/**
 * One replica's whole admission layer. `cached` is what the caches last saw, if they are on.
 * A call that the rule did not declare, and that the chart therefore may not grant, fails the test.
 */
export async function fakeGuard(
  objects,
  { failing, cached, selectable, before, timeMs = 500, route, hasGivenUp, ...policy } = {},
) {
  const api = fakeApi(objects, failing, { selectable, before });
  const undeclared = [];
  const checked = {
    send(call) {
      const rule = judging.getStore();
      const isCall = ({ verb, kind }) => verb === call.verb && kind.resource.plural === call.resource.plural;
      if (rule && ![...readsOf(rule), ...(rule.writes ?? [])].some(isCall))
        undeclared.push(`${rule.name}: ${call.verb} ${call.resource.plural}`);
      return api.send(call);
    },
  };
  const caches = cached ? cachedKinds(RULES).map((kind) => new Cache(fakeApi(cached), kind)) : [];
  await Promise.all(caches.map((cache) => cache.list()));
  const settings = {
    mode: 'enforce',
    ownNamespace: 'agones-guard',
    agonesNamespace: 'agones-system',
    ...policy,
  };
  const verdicts = new Map();
  const observe = (review, verdict, { outcome }) =>
    verdicts.set(review, { ...verdict, ...outcome, dryRun: review.dryRun });
  const admission = new Admission(
    RULES,
    clusterOf(checked, caches),
    settings,
    observe,
    new ObjectWriter(checked),
  );
  return async (body) => {
    const review = admission.parse(body, route);
    const { response } = await judging.run(review.probe ? undefined : review.rule, () =>
      admission.admit(review, after(timeMs), hasGivenUp),
    );
    assert.deepEqual(undeclared, [], 'the rule made calls that it does not declare');
    const { warnings = [], status } = response;
    const { calls, deleted } = api;
    return {
      ...verdicts.get(review),
      ...response,
      status,
      warnings,
      message: status?.message,
      calls,
      deleted,
    };
  };
}

export const admit = async (review, objects, options) => (await fakeGuard(objects, options))(review);

export const withMetadata = (object, metadata) => ({
  ...object,
  metadata: { ...object.metadata, ...metadata },
});
export const DELETING = { deletionTimestamp: '2026-01-01T00:00:00Z' };

export const releasedBy = (name, namespace) => ({
  'meta.helm.sh/release-name': name,
  'meta.helm.sh/release-namespace': namespace,
});

/** A controller alone, in its namespace. */
export const controller = (namespace, { available = true, terminating = false, account } = {}) => [
  make.namespace(namespace, terminating ? DELETING : {}),
  {
    ...make.deployment(namespace, 'agones-controller', { account }),
    status: { availableReplicas: Number(available) },
  },
];

/** A whole install. Every object of it gets the `labels` and `annotations`. */
export function install(namespace = 'agones-system', { available = true, labels, annotations } = {}) {
  const objects = smallSet(namespace).map((object) => ({
    ...withMetadata(object, { labels: { ...object.metadata.labels, ...labels }, annotations }),
    status: { availableReplicas: Number(available) },
  }));
  return [make.namespace(namespace), ...objects];
}

export const activeAutoscaler = (namespace, fleet, { buffer, name, desired = 2, able = true } = {}) => ({
  ...make.autoscaler(namespace, fleet, buffer, name),
  status: { ableToScale: able, desiredReplicas: desired },
});

export const servers = (namespace, count, state = 'Ready', metadata = {}) =>
  Array.from({ length: count }, (_, index) =>
    make.gameServer(namespace, `${state.toLowerCase()}-${index}`, state, metadata),
  );

export const IN_FLEET = {
  labels: { 'agones.dev/fleet': 'arena', 'agones.dev/gameserverset': 'arena-1' },
  ownerReferences: [{ kind: 'GameServerSet', name: 'arena-1' }],
};

/** What `helm uninstall` creates first. */
export const hookAccount = (namespace, labels = {}) =>
  withMetadata(make.serviceAccount(namespace, 'helm-hook-cleanup'), {
    labels: { chart: 'agones-1.56.0', release: 'agones', ...labels },
    annotations: { 'helm.sh/hook': 'pre-delete' },
  });

/** What Argo CD creates even if that was denied. */
export const hookJob = (namespace) => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: {
    name: 'agones-delete-agones-resources',
    namespace,
    labels: { 'helm.sh/chart': 'agones-1.56.0' },
    annotations: { 'helm.sh/hook': 'pre-delete' },
  },
  spec: {
    template: {
      spec: {
        serviceAccountName: 'helm-hook-cleanup',
        restartPolicy: 'Never',
        containers: [{ name: 'hook', image: 'hook' }],
      },
    },
  },
});

/** A Fleet, its GameServerSet, and servers in these states. */
export function fleetWith(namespace, name, states, status = {}) {
  const labels = { 'agones.dev/fleet': name };
  const ownedBy = (kind, owner) => [{ kind, name: owner, uid: owner }];
  const set = {
    ...make.fleet(namespace, `${name}-1`, states.length, { labels, ownerReferences: ownedBy('Fleet', name) }),
    kind: 'GameServerSet',
  };
  const metadata = {
    labels: { ...labels, 'agones.dev/gameserverset': `${name}-1` },
    ownerReferences: ownedBy('GameServerSet', `${name}-1`),
  };
  return [
    { ...make.fleet(namespace, name, states.length), status },
    set,
    ...states.map((state, index) => make.gameServer(namespace, `${name}-1-${index}`, state, metadata)),
  ];
}

/** The objects as they are on `node`, where each GameServer has a pod. */
export const withPods = (objects, { node = 'node-1', account = 'agones-sdk' } = {}) =>
  objects.flatMap((object) => {
    if (object.kind !== 'GameServer') return [object];
    const { name, namespace } = object.metadata;
    const server = withMetadata(object, { uid: `${namespace}/${name}`, resourceVersion: '1' });
    const labels = { 'agones.dev/role': 'gameserver', 'agones.dev/safe-to-evict': 'false' };
    const metadata = { name, namespace, uid: `pod-${name}`, labels, ownerReferences: make.ownedBy(server) };
    return [
      { ...server, status: { ...server.status, nodeName: node } },
      { apiVersion: 'v1', kind: 'Pod', metadata, spec: { nodeName: node, serviceAccountName: account } },
    ];
  });

/** The guard's own configuration, as far as the drain rule reads it. */
export const ownConfiguration = (namespaceSelector = {}) =>
  make.webhookConfiguration('Validating', 'agones-guard', {
    name: 'drains.agones-guard.internal',
    clientConfig: {},
    namespaceSelector,
  });
