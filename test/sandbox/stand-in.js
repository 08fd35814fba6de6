// The Agones stand-in. It is not Agones: it imitates just what the guard's steps depend on. An install is
// up while its controller's Deployment exists, has replicas, and has its permissions.
import { setTimeout as sleep } from 'node:timers/promises';
import { agonesManifests, WEBHOOK_SERVICE } from './agones-manifests.js';
import { asList, LOCAL_SERVICE } from './control-plane.js';
import * as make from './objects.js';
import { reservePort } from './ports.js';
import { eventually } from './processes.js';
import { reconcile } from './stand-in-controller.js';
import { StandInServer } from './stand-in-server.js';

export class AgonesStandIn {
  /** Every write of its autoscaler, with the HTTP status that it got. */
  scaleWrites = [];
  /** While true, it still answers its webhooks but leaves games alone. */
  idle = false;
  servers = new Map();
  #clients = new Map();
  #stopped = false;
  #loop;

  constructor(plane) {
    this.plane = plane;
    this.#loop = this.#run();
  }

  async stop() {
    this.#stopped = true;
    await this.#loop;
    for (const server of this.servers.values()) await server.setListening(false);
  }

  /** Agones's manifests, with its Service and references pointed at the stand-in. */
  async manifests(namespace, account) {
    if (!this.servers.has(namespace)) {
      const pair = await this.plane.issue([`${WEBHOOK_SERVICE}.${namespace}.svc`]);
      this.servers.set(namespace, new StandInServer(await reservePort(), pair));
    }
    const { port } = this.servers.get(namespace);
    const objects = agonesManifests(namespace, account);
    for (const { kind, metadata, spec, webhooks = [] } of objects) {
      if (kind === 'Service' && metadata.name === WEBHOOK_SERVICE) Object.assign(spec, LOCAL_SERVICE);
      for (const reference of kind === 'APIService'
        ? [spec]
        : webhooks.map(({ clientConfig }) => clientConfig)) {
        reference.service.port = port;
        reference.caBundle = this.plane.caBundle;
      }
    }
    return objects;
  }

  /** `helm` names the program, for a release called "agones". `change` may edit or filter the objects. */
  async install({ namespace = 'agones-system', helm, account, change = (objects) => objects } = {}) {
    await this.plane.apply(make.namespace(namespace));
    const objects = change(await this.manifests(namespace, account));
    if (helm)
      await this.plane.must(`${helm} install agones ${this.writeChart(objects)} --namespace ${namespace}`);
    else await this.plane.apply(objects, '--server-side --force-conflicts --validate=false');
    await this.untilUp(namespace);
  }

  /** Like Agones's chart, it has a pre-delete hook. No pod runs here, so that hook would never finish. */
  writeChart(objects) {
    const hook = {
      apiVersion: 'batch/v1',
      kind: 'Job',
      metadata: { name: 'clean-up', annotations: { 'helm.sh/hook': 'pre-delete' } },
      spec: {
        template: { spec: { restartPolicy: 'Never', containers: [{ name: 'clean-up', image: 'kubectl' }] } },
      },
    };
    this.plane.write('agones-chart/Chart.yaml', { apiVersion: 'v2', name: 'agones', version: '0.0.0' });
    this.plane.write(
      'agones-chart/objects.txt',
      objects.map((object) => JSON.stringify(object)).join('\n---\n'),
    );
    this.plane.write('agones-chart/templates/objects.yaml', '{{ .Files.Get "objects.txt" }}');
    this.plane.write('agones-chart/templates/hook.yaml', hook);
    return './agones-chart';
  }

  async untilUp(namespace = 'agones-system') {
    const { api } = this.plane;
    await eventually(`the Agones stand-in is up in ${namespace}`, async () => {
      const { status } = await api.get(deploymentPath(namespace, 'agones-controller'));
      const allocation = await api.get(
        '/apis/apiregistration.k8s.io/v1/apiservices/v1.allocation.agones.dev',
      );
      const probe = await api.send(
        'POST',
        '/apis/agones.dev/v1/namespaces/default/gameservers?dryRun=All',
        make.gameServer('default', 'probe'),
      );
      return (
        status.availableReplicas > 0 &&
        allocation.status.conditions[0].status === 'True' &&
        probe.status === 201
      );
    });
    // kubectl keeps what it has discovered for hours.
    await this.plane.must('rm -rf .kube/cache');
  }

  /** Scales the controller to 0, and waits until the stand-in has noticed. */
  async kill(namespace = 'agones-system') {
    await this.plane.must(
      `kubectl scale deployment agones-controller agones-extensions --namespace ${namespace} --replicas=0`,
    );
    await eventually(
      'the controller is down',
      async () =>
        !(await this.plane.api.get(deploymentPath(namespace, 'agones-controller'))).status.availableReplicas,
    );
  }

  /** Creates a Fleet, and its autoscaler if `buffer` is given, and waits for both to settle. */
  async addFleet(namespace, name, { replicas = 2, buffer } = {}) {
    const objects = [
      make.fleet(namespace, name, replicas),
      ...(buffer ? [make.autoscaler(namespace, name, buffer)] : []),
    ];
    await this.plane.api.create(make.namespace(namespace)).catch(() => {});
    await this.plane.must('kubectl create -f -', { input: asList(objects) });
    await this.untilSettled(namespace, name, Boolean(buffer));
  }

  async untilSettled(namespace, name, scaled = true) {
    await eventually(`Fleet ${name} has settled`, async () => {
      const { spec, status } = await this.plane.api.get(
        `/apis/agones.dev/v1/namespaces/${namespace}/fleets/${name}`,
      );
      const scaler = await this.plane.api.get(
        `/apis/autoscaling.agones.dev/v1/namespaces/${namespace}/fleetautoscalers/${name}-scaler`,
      );
      return (
        status.replicas === spec.replicas &&
        (!scaled || (scaler.status.ableToScale && scaler.status.desiredReplicas === spec.replicas))
      );
    });
  }

  /** Starts a match on the Fleet's last GameServer by name, and gives that server's path. */
  async allocate(namespace, fleet) {
    const { api } = this.plane;
    const base = `/apis/agones.dev/v1/namespaces/${namespace}`;
    const server = (await api.list(`${base}/gameservers?labelSelector=agones.dev/fleet=${fleet}`)).at(-1);
    const path = `${base}/gameservers/${server.metadata.name}`;
    await api.patch(path, { status: { state: 'Allocated' } });
    await eventually(
      'the Fleet counts the match',
      async () => (await api.get(`${base}/fleets/${fleet}`)).status.allocatedReplicas > 0,
    );
    return path;
  }

  endMatch(path) {
    return this.plane.api.patch(path, { status: { state: 'Shutdown' } });
  }

  async #run() {
    while (!this.#stopped) {
      // The API server may be restarting, or an install half applied.
      await this.#pass().catch(() => {});
      await sleep(this.idle ? 1000 : 500);
    }
  }

  async #pass() {
    let controller;
    for (const [namespace, server] of this.servers) {
      const user = await this.#runningAs(namespace);
      controller ??= user;
      if (await server.setListening(Boolean(user))) {
        // A change of endpoints would make the API server check the APIService again. This does too.
        const annotations = { 'stand-in/changed': String(Date.now()) };
        await this.plane.api.send('PATCH', `/api/v1/namespaces/${namespace}/services/${WEBHOOK_SERVICE}`, {
          metadata: { annotations },
        });
      }
      for (const name of ['agones-extensions', 'agones-controller']) {
        await reportReplicas(this.plane.api, deploymentPath(namespace, name), user ? undefined : 0);
      }
    }
    if (controller && !this.idle)
      await reconcile(this.#as(controller), (write) => this.scaleWrites.push(write));
  }

  async #runningAs(namespace) {
    const deployment = await this.plane.api.get(deploymentPath(namespace, 'agones-controller'));
    if (!deployment?.spec.replicas) return undefined;
    const user = `system:serviceaccount:${namespace}:${deployment.spec.template.spec.serviceAccountName}`;
    const { status } = await this.#as(user).send(
      'GET',
      '/apis/agones.dev/v1/namespaces/default/fleets?limit=1',
    );
    return status === 403 ? undefined : user;
  }

  #as(user) {
    const headers = { 'impersonate-user': user, 'user-agent': 'controller' };
    if (!this.#clients.has(user)) this.#clients.set(user, this.plane.client(this.plane.token, headers));
    return this.#clients.get(user);
  }
}

export const deploymentPath = (namespace, name) =>
  `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;

/** Does the Deployment controller's part. By default, every replica that is wanted is available. */
export async function reportReplicas(api, path, count) {
  const deployment = await api.get(path);
  if (!deployment) return;
  const { spec, status, metadata } = deployment;
  const available = count ?? spec.replicas;
  if ((status.availableReplicas ?? 0) === available && status.observedGeneration === metadata.generation)
    return;
  const replicas = Math.max(spec.replicas, available);
  await api.patch(`${path}/status`, {
    status: {
      observedGeneration: metadata.generation,
      replicas,
      updatedReplicas: replicas,
      readyReplicas: available,
      availableReplicas: available,
    },
  });
}
