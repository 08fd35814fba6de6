// Names that users, manifests and stored objects depend on. They never change.

/** The guard's Namespace (by default), Deployment, Service and ValidatingWebhookConfiguration. */
export const GUARD = 'agones-guard';
export const NAMESPACE_WEBHOOK = 'namespaces.agones-guard.internal';
export const DRAIN_WEBHOOK = 'drains.agones-guard.internal';
/** The webhook for the garbage collector's deletions of GameServerSets. It exists only while `match` enforces. */
export const RELEASE_WEBHOOK = 'releases.agones-guard.internal';
/** The name prefix of the webhooks that fail closed: the API server refuses their requests while the guard is down. */
export const REQUIRED = 'required-';
/** The admission policy, and its binding, that keep the garbage collector from deleting a match. */
export const MATCH_POLICY = 'agones-guard-matches';
export const CERTIFICATE_SECRET = 'agones-guard-tls';

export const ALLOW_DELETION = 'agones-guard/allow-deletion';
export const ALLOW_REPLICA_WRITES = 'agones-guard/allow-replica-writes';

/** The label of a GameServerSet that the guard has released from its deleted Fleet. */
export const DRAINING = 'agones-guard/draining';

export const KEEP_REPLICAS = 'agones-guard/keep-replicas';

/** Annotations that record how to undo a `teardown`: the original `replicas`, and an autoscaler's `fleetName`. */
export const DRAINED_FROM = 'agones-guard/drained-from';
export const PAUSED_FOR = 'agones-guard/paused-for';

/** On a FleetAutoscaler: the bounds that a printed patch replaced, as `field=before:after,...`. */
export const CHANGED_BOUNDS = 'agones-guard/changed-bounds';

export const EXIT = { clear: 0, blocked: 1, couldNotRun: 2 };

/** Annotations on the Event of a Fleet write, from which `doctor` learns who wrote. */
export const EVENT_WRITER_KIND = 'agones-guard/writer-kind';
export const EVENT_WRITER_NAME = 'agones-guard/writer-name';

/** On every Event: who made the request. */
export const EVENT_USER = 'agones-guard/user';

/** `doctor` marks its dry-run deletion with this grace period, and the guard answers with these warnings. */
export const PROBE = {
  gracePeriodSeconds: 10_250_443,
  answer: 'agones-guard is answering',
  settings: 'agones-guard has: ',
  failedRead: 'agones-guard fails a read: ',
};
