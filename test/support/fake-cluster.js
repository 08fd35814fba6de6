// An in-memory API, for the rules' tables and properties. test/e2e holds the same rules to a real one.
import { Admission } from '../../dist/admission/admit.js';
import { cachedKinds } from '../../dist/admission/reads.js';
import { Cache } from '../../dist/cluster/cache.js';
import { ApiError, pathOf as callPath } from '../../dist/cluster/call.js';
import { clusterOf } from '../../dist/cluster/reader.js';
import { ObjectWriter } from '../../dist/cluster/writer.js';
import { after } from '../../dist/deadline.js';
import { RULES } from '../../dist/rules/index.js';
import { smallSet } from '../sandbox/agones-manifests.js';
import * as make from '../sandbox/objects.js';
import { select } from './select.js';

/**
 * `failing` lists the plurals whose reads fail, or maps each to an HTTP status. `calls` records every call.
 * Without `selectable`, GameServers have the CRD of Agones before 1.58.
 */
export function fakeApi(objects, failing = [], { selectable = true } = {}) {
  const calls = [];
  const faults = Array.isArray(failing)
    ? Object.fromEntries(failing.map((plural) => [plural, 500]))
    : failing;
  async function send(call) {
    const { verb, resource, namespace, name, query = {}, metadataOnly, asTable } = call;
    calls.push(callPath(call));
    if (faults[resource.plural]) throw ApiError.fromResponse(call, faults[resource.plural], 'injected fault');
    if (!selectable && resource.plural === 'gameservers' && query.fieldSelector?.includes('status.'))
      throw ApiError.fromResponse(call, 400, 'field label not supported');
    const found = select(objects, {
      plural: resource.plural,
      namespace,
      names: name && [name],
      ...query,
    }).map((object) => (metadataOnly ? { metadata: object.metadata } : object));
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
  return { send, calls };
}

const tableOf = (servers, includeObject) => ({
  columnDefinitions: [{ name: 'Name' }, { name: 'State' }],
  rows: servers.map(({ metadata, status }) => ({
    cells: [metadata.name, status?.state],
    object: includeObject === 'None' ? null : { metadata },
  })),
});

/** Sends a review through the whole admission layer. `cached` is what the caches last saw, if they are on. */
export async function admit(
  review,
  objects,
  { failing, cached, selectable, timeMs = 500, route, hasGivenUp, ...policy } = {},
) {
  const api = fakeApi(objects, failing, { selectable });
  const caches = cached ? cachedKinds(RULES).map((kind) => new Cache(fakeApi(cached), kind)) : [];
  await Promise.all(caches.map((cache) => cache.list()));
  const settings = { mode: 'enforce', ownNamespace: 'agones-guard', ...policy };
  let verdict;
  const admission = new Admission(
    RULES,
    clusterOf(api, caches),
    settings,
    (_, given) => (verdict = given),
    new ObjectWriter(api),
  );
  const { response } = await admission.admit(admission.parse(review), after(timeMs), route, hasGivenUp);
  const { warnings = [], status } = response;
  return { ...verdict, ...response, warnings, message: status?.message, calls: api.calls };
}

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

export const ALL_ENFORCE = { matchMode: 'enforce', uninstallMode: 'enforce' };

/** What `helm uninstall` creates first. */
export const hookAccount = (namespace, labels = {}) =>
  withMetadata(make.serviceAccount(namespace, 'helm-hook-cleanup'), {
    labels: { chart: 'agones-1.56.0', release: 'agones', ...labels },
    annotations: { 'helm.sh/hook': 'pre-delete' },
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
