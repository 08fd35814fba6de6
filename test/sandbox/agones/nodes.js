// Make-believe nodes. No container runs: this does for every pod what the scheduler and a kubelet would, and for a
// game pod what its game would. It serves the stand-in and the real Agones alike.
import { pathOf, reportStatus } from '../http.js';
import * as make from '../objects.js';
import { podOf } from './stand-in-game-servers.js';

export class Nodes {
  /** How long a game takes to say that it is ready. */
  startMs = 300;
  /** How long a deleted pod takes to go. */
  stopMs = 0;
  #api;
  #since = new Map();

  constructor(plane) {
    const headers = { 'impersonate-user': 'system:node:sandbox', 'impersonate-group': 'system:masters' };
    this.#api = plane.client(plane.token, headers, 20);
  }

  /** Makes node-1 to node-`count`, where they are missing. */
  async add(count) {
    for (let number = 1; number <= count; number++) {
      const node = make.node(`node-${number}`);
      if (await this.#api.get(pathOf(node))) continue;
      await this.#api.create(node);
      // The API server taints a new Node as not ready.
      await this.#api.patch(pathOf(node), { spec: { taints: null } });
    }
  }

  /** One pass. Says whether anything was written. */
  async run() {
    const api = this.#api;
    const [listed, servers] = await Promise.all(
      ['/api/v1/pods', '/apis/agones.dev/v1/gameservers'].map((path) => api.list(path)),
    );
    const nodes = await api.list('/api/v1/nodes');
    const pods = listed.map((pod) => ({ apiVersion: 'v1', kind: 'Pod', ...pod }));
    const before = api.writes();
    await Promise.allSettled([
      ...pods.map((pod) => (pod.spec.nodeName ? this.#runPod(pod, nodes) : this.#schedule(pod, nodes, pods))),
      ...servers.map((server) => this.#playGame(server, podOf(server, pods))),
    ]);
    return api.writes() > before;
  }

  /** Picks the emptiest node that fits. */
  #schedule(pod, nodes, pods) {
    const load = (name) => pods.filter(({ spec }) => spec.nodeName === name).length;
    const [name] = nodes
      .filter((node) => !objection(node, pod))
      .map(({ metadata }) => metadata.name)
      .sort((a, b) => load(a) - load(b));
    if (name) {
      // The pods that follow in this pass count it.
      pod.spec.nodeName = name;
      const binding = { metadata: { name: pod.metadata.name }, target: { name } };
      return this.#api.send('POST', `${pathOf(pod)}/binding`, binding);
    }
    const reasons = nodes.map((node) => objection(node, pod));
    const counted = [...new Set(reasons)].map(
      (reason) => `${reasons.filter((other) => other === reason).length} node(s) ${reason}`,
    );
    const message = `0/${nodes.length} nodes are available: ${counted.join(', ')}.`;
    if (pod.status.conditions?.[0].message === message) return undefined;
    return reportStatus(this.#api, pod, {
      conditions: [{ ...condition('PodScheduled', false), reason: 'Unschedulable', message }],
    });
  }

  #runPod(pod, nodes) {
    const { metadata, spec, status } = pod;
    const lostNode = !nodes.some((node) => node.metadata.name === spec.nodeName);
    if (lostNode || (metadata.deletionTimestamp && this.#hasWaited(`stop ${metadata.uid}`, this.stopMs)))
      return this.#api.send('DELETE', pathOf(pod), { gracePeriodSeconds: 0 });
    if (status.podIP) return undefined;

    const containerStatuses = spec.containers.map((container) => containerStatus(pod, container));
    const up = containerStatuses.every(({ ready }) => ready);
    return reportStatus(this.#api, pod, {
      phase: up ? 'Running' : 'Pending',
      podIP: '127.0.0.1',
      conditions: [condition('PodScheduled', true), condition('Ready', up)],
      containerStatuses,
    });
  }

  #playGame(server, pod) {
    if (server.status?.state !== 'Scheduled' || pod?.status.phase !== 'Running') return undefined;
    if (pod.spec.containers.some(({ image }) => image.startsWith('silent'))) return undefined;
    if (!this.#hasWaited(`start ${pod.metadata.uid}`, this.startMs)) return undefined;
    return this.#api.patch(pathOf(server), make.setState(server, 'RequestReady'));
  }

  #hasWaited(what, ms) {
    if (!this.#since.has(what)) this.#since.set(what, Date.now());
    return Date.now() - this.#since.get(what) >= ms;
  }
}

const CORDON = { key: 'node.kubernetes.io/unschedulable', effect: 'NoSchedule' };

const tolerates = ({ spec }, taint) =>
  (spec.tolerations ?? []).some(
    ({ key, operator, value, effect }) =>
      [undefined, taint.key].includes(key) &&
      [undefined, taint.effect].includes(effect) &&
      (operator === 'Exists' || value === taint.value),
  );

/** Why the scheduler cannot put the pod on the node, if it cannot. A pod with a `nodeName` never comes here. */
function objection({ metadata, spec }, pod) {
  if (spec.unschedulable && !tolerates(pod, CORDON)) return 'were unschedulable';
  if (spec.taints?.some((taint) => taint.effect !== 'PreferNoSchedule' && !tolerates(pod, taint)))
    return 'had untolerated taint(s)';
  if (Object.entries(pod.spec.nodeSelector ?? {}).some(([key, value]) => metadata.labels?.[key] !== value))
    return "didn't match Pod's node affinity/selector";
  return undefined;
}

const condition = (type, holds) => ({
  type,
  status: holds ? 'True' : 'False',
  lastTransitionTime: new Date().toISOString(),
});

function containerStatus({ metadata }, { name, image }) {
  const waiting = { reason: 'ImagePullBackOff', message: `Back-off pulling image "${image}"` };
  return image.startsWith('broken')
    ? { name, image, ready: false, state: { waiting } }
    : { name, image, ready: true, state: { running: {} }, containerID: `sandbox://${metadata.uid}/${name}` };
}
