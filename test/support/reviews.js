// AdmissionReviews as an API server sends them.
import { randomUUID } from 'node:crypto';
import { pluralOf, request } from '../sandbox/http.js';
import * as make from '../sandbox/objects.js';

const review = (fields) => ({
  apiVersion: 'admission.k8s.io/v1',
  kind: 'AdmissionReview',
  request: { uid: randomUUID(), userInfo: { username: 'admin' }, dryRun: false, ...fields },
});

export const deletion = (name, metadata = {}, fields = {}) =>
  review({
    operation: 'DELETE',
    resource: { group: '', version: 'v1', resource: 'namespaces' },
    name,
    namespace: name,
    object: null,
    oldObject: make.namespace(name, metadata),
    ...fields,
  });

const resourceOf = ({ apiVersion, kind }) => ({
  group: apiVersion.replace(/\/?v1$/, ''),
  version: 'v1',
  resource: pluralOf(kind),
});

const about = (object, fields) =>
  review({
    resource: resourceOf(object),
    name: object.metadata.name,
    namespace: object.metadata.namespace,
    ...fields,
  });

export const removal = (object, fields) =>
  about(object, { operation: 'DELETE', oldObject: object, ...fields });

export const creation = (object, fields) => about(object, { operation: 'CREATE', object, ...fields });

/** `changes` are to the Eviction itself. */
export const eviction = (namespace, name, changes = {}, fields = {}) =>
  review({
    operation: 'CREATE',
    resource: { group: '', version: 'v1', resource: 'pods' },
    subResource: 'eviction',
    name,
    namespace,
    object: { apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name, namespace }, ...changes },
    ...fields,
  });

export function write(namespace, name, from, to, { metadata, scale, ...fields } = {}) {
  const object = (replicas) =>
    scale
      ? { kind: 'Scale', metadata: { name, namespace }, spec: replicas ? { replicas } : {} }
      : make.fleet(namespace, name, replicas, metadata);
  return review({
    operation: 'UPDATE',
    resource: { group: 'agones.dev', version: 'v1', resource: 'fleets' },
    subResource: scale ? 'scale' : undefined,
    name,
    namespace,
    object: object(to),
    oldObject: object(from),
    ...fields,
  });
}

/** Straight to a replica, whose certificate is not what is under test unless `options` say so. */
export const post = ({ port }, body, { timeout = '5s', ...options } = {}) =>
  request(`https://127.0.0.1:${port}/validate?timeout=${timeout}`, {
    body,
    rejectUnauthorized: false,
    agent: false,
    ...options,
  });
