const MiB = 1024 * 1024;

/** Each lies above anything that an API server sends for a write that can be stored. */
export const LIMITS = {
  /** A review holds two objects, and etcd stores 1.5 MiB of each. The rest is for its user and options. */
  bodyBytes: 3.25 * MiB,
  /** The API server refuses JSON deeper than 10,000, and a review adds two levels. */
  depth: 10_100,
  /** Lists and objects, which is what parsing costs memory for. Two stored Fleets hold 1,048,576 at most. */
  containers: 1_050_000,
  /** The sum of all bodies that are still arriving. Bodies under `smallBodyBytes` are never refused for it. */
  arrivingBytes: 24 * MiB,
  smallBodyBytes: 32 * 1024,
  /** An API server has at most 600 requests in flight by default, each on its own connection. */
  connections: 2048,
  /** For the TLS handshake, and again for a whole request. The API server gives up after 5 s. */
  senderMs: 10_000,
  /** Longer than the API server's 90 s, so that it is never the guard that closes an idle connection. */
  keepAliveMs: 120_000,
};
