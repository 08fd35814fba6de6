// The guard, installed from its own manifests. This stands in for the kubelet, which would start its
// pods, and for kube-proxy, which would send each new connection to a ready one.
import { connect, createServer } from 'node:net';
import path from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { PROBE } from '../../dist/names.js';
import { LOCAL_SERVICE } from './control-plane.js';
import { listenOnLoopback } from './ports.js';
import { eventually, ROOT } from './processes.js';
import { Replica } from './replica.js';
import { deploymentPath } from './agones/stand-in.js';

export const CHART = path.join(ROOT, 'manifests', 'chart');
export const INSTALL_YAML = path.join(ROOT, 'manifests', 'install.yaml');
export const CONFIGURATION =
  '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/agones-guard';
export const MUTATIONS = CONFIGURATION.replace('validating', 'mutating');
export const SECRET = '/api/v1/namespaces/agones-guard/secrets/agones-guard-tls';
export const DEPLOYMENT = deploymentPath('agones-guard', 'agones-guard');

export class Guard {
  replicas = [];
  #ready = [];
  #turn = 0;
  #proxy = createServer({ noDelay: true }, (socket) => this.#forward(socket));

  constructor(plane) {
    this.plane = plane;
  }

  /** Applies install.yaml, or runs `helm` with `values`. Then it starts the replicas. */
  async install({ helm, chart = CHART, values = {}, replicas = 1, ...options } = {}) {
    if (helm) {
      const flags = `--namespace agones-guard --create-namespace --values ${this.plane.write('values.json', values)}`;
      this.notes = await this.plane.must(`${helm} install agones-guard '${chart}' ${flags}`);
    } else {
      await this.plane.must(`kubectl apply -f '${INSTALL_YAML}'`);
    }
    await this.connect();
    await Promise.all(Array.from({ length: replicas }, () => this.addReplica(options)));
    if (replicas > 0) await this.untilAnswering();
    return this;
  }

  /** Points the installed Service and configuration at this machine. */
  async connect() {
    const { api } = this.plane;
    if (!this.#proxy.listening) {
      this.port = await listenOnLoopback(this.#proxy);
      this.#watchReadiness();
    }
    await api.patch('/api/v1/namespaces/agones-guard/services/agones-guard', { spec: LOCAL_SERVICE });
    await this.editWebhooks(() => ({ clientConfig: { service: { port: this.port } } }));
    await this.issueToken();
    this.kubeconfig = this.plane.writeKubeconfig('guard', { tokenFile: this.tokenFile });
  }

  async issueToken() {
    this.tokenFile = this.plane.write(
      'guard.token',
      await this.plane.tokenFor('agones-guard', 'agones-guard'),
    );
  }

  async editWebhooks(change) {
    for (const path of [CONFIGURATION, MUTATIONS]) {
      const webhooks = (await this.plane.api.get(path))?.webhooks.map(({ name }) => ({
        name,
        ...change(name),
      }));
      if (webhooks) await this.plane.api.patch(path, { webhooks }, 'application/strategic-merge-patch+json');
    }
  }

  /** With the Deployment's own arguments and then `args`, as its ServiceAccount. */
  async addReplica({ args = [], wait = true, ...options } = {}) {
    const [container] = (await this.plane.api.get(DEPLOYMENT)).spec.template.spec.containers;
    const replica = await Replica.start(
      [...container.args, `--kubeconfig=${this.kubeconfig}`, ...args],
      options,
    );
    this.replicas.push(replica);
    if (wait) await eventually('the guard is ready', () => this.#ready.includes(replica));
    return replica;
  }

  /** Replaces all replicas with one. */
  async restart(options) {
    await this.stopReplicas();
    const replica = await this.addReplica(options);
    await this.untilAnswering();
    return replica;
  }

  async answers() {
    const options = { dryRun: ['All'], gracePeriodSeconds: PROBE.gracePeriodSeconds };
    const { headers } = await this.plane.api.send('DELETE', '/api/v1/namespaces/kube-node-lease', options);
    return headers.warning?.includes(PROBE.answer) ?? false;
  }

  untilAnswering() {
    return eventually('the API server reaches the guard', () => this.answers());
  }

  get lines() {
    return this.replicas.flatMap(({ lines }) => lines);
  }

  /** Waits for a log line that has all of these fields. A RegExp matches text. */
  logged(fields) {
    const fits = (line) =>
      Object.entries(fields).every(([key, want]) =>
        want instanceof RegExp ? want.test(line[key] ?? '') : line[key] === want,
      );
    return eventually(`the guard logs ${Object.entries(fields).join(' ')}`, () => this.lines.findLast(fits));
  }

  async stopReplicas() {
    await Promise.all(this.replicas.splice(0).map((replica) => replica.stop()));
    this.#ready = [];
  }

  async stop() {
    this.#proxy.close();
    await this.stopReplicas();
  }

  async #watchReadiness() {
    while (this.#proxy.listening) {
      const replicas = [...this.replicas];
      const ready = await Promise.all(replicas.map((replica) => replica.isReady()));
      this.#ready = replicas.filter((_, index) => ready[index]);
      await sleep(300);
    }
  }

  #forward(socket) {
    const endpoints = this.#ready.filter(({ running }) => running);
    const replica = endpoints[this.#turn++ % endpoints.length];
    if (!replica) return socket.destroy();
    const upstream = connect({ host: '127.0.0.1', port: replica.port, noDelay: true });
    socket.on('error', () => upstream.destroy());
    upstream.on('error', () => socket.destroy());
    return socket.pipe(upstream).pipe(socket);
  }
}
