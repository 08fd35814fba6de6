// What the acceptance run deploys.
import * as make from '../sandbox/objects.js';

export const NAMESPACE = 'agones-guard-acceptance';
export const BUFFER = 8;
export const QUIET = 4;
export const RETIRED = 6;

/** What Agones's chart gives a namespace that is in `gameservers.namespaces`. */
export const gameNamespace = () => [
  make.namespace(NAMESPACE),
  ...make.sdkAccess(NAMESPACE),
  make.disruptionBudget(NAMESPACE),
];

/** No one connects, so it has no ports. A new `version` starts a rolling update. */
export function fleet(name, replicas, { image, version = '1', nodeSelector }) {
  const containers = [{ name: 'game', image, env: [{ name: 'VERSION', value: version }] }];
  const spec = { health: { disabled: true }, template: { spec: { containers, nodeSelector } } };
  return { ...make.fleet(NAMESPACE, name), spec: { replicas, template: { spec } } };
}

export function autoscaler(name) {
  const scaler = make.autoscaler(NAMESPACE, name, {
    bufferSize: BUFFER,
    minReplicas: BUFFER,
    maxReplicas: 3 * BUFFER,
  });
  return {
    ...scaler,
    spec: { ...scaler.spec, sync: { type: 'FixedInterval', fixedInterval: { seconds: 2 } } },
  };
}
