// Agones in the sandbox: a stand-in that imitates what the guard's steps depend on or, with AGONES_BIN, the real
// programs. Each runs while its Deployment exists, has replicas, and has its permissions.
import { setTimeout as sleep } from 'node:timers/promises';
import { runHookJobs, writeChart } from './agones-chart.js';
import { agonesManifests, GAME_SERVER_CRD, SELECTABLE_FIELDS, WEBHOOK_SERVICE } from './agones-manifests.js';
import { LOCAL_SERVICE } from '../control-plane.js';
import { pathOf } from '../http.js';
import { Nodes } from './nodes.js';
import * as make from '../objects.js';
import { reservePort } from '../ports.js';
import { eventually } from '../processes.js';
import { AGONES_BIN, RealProgram } from './real-agones.js';
import { reconcile } from './stand-in-controller.js';
import { StandInServer } from './stand-in-server.js';

const DEPLOYMENTS = ['agones-controller', 'agones-extensions'];
/** Agones's own default. Without a bound, each of thousands of servers would cost a TLS handshake. */
const WORKERS = 100;

export class AgonesStandIn {
  /** Every write of its autoscaler, with the HTTP status that it got. */
  scaleWrites = [];
  /** While true, it still answers its webhooks but leaves games alone. */
  idle = false;
  servers = new Map();
  /** There once `addNodes` has been called, or the real Agones installed. */
  nodes;
  #clients = new Map();
  #stopped = false;
  #passes = 0;
  #paused = false;
  #realController;
  #loop;

  constructor(plane) {
    this.plane = plane;
    this.#realController = AGONES_BIN && RealProgram.controller(plane);
    this.#loop = this.#run();
  }

  async stop() {
    this.#stopped = true;
    await this.#loop;
    for (const program of [...this.servers.values(), this.#realController]) await program?.runAs(undefined);
  }

  /** Agones's manifests, with its Service and references pointed at the stand-in. */
  async manifests(namespace, account) {
    if (!this.servers.has(namespace)) {
      const pair = await this.plane.issue([`${WEBHOOK_SERVICE}.${namespace}.svc`]);
      const port = await reservePort();
      const server = AGONES_BIN
        ? RealProgram.extensions(this.plane, port, pair)
        : new StandInServer(port, pair);
      this.servers.set(namespace, server);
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

  /**
   * `helm` names the program, for a release called "agones". `change` may edit or filter the objects. `selectable`
   * picks the kind of GameServer CRD, whatever the manifests have.
   */
  async install({
    namespace = 'agones-system',
    helm,
    account,
    selectable,
    change = (objects) => objects,
  } = {}) {
    await this.plane.apply(make.namespace(namespace));
    const objects = change(await this.manifests(namespace, account));
    if (selectable !== undefined) {
      const { spec } = objects.find(({ metadata }) => metadata.name === GAME_SERVER_CRD);
      spec.versions[0].selectableFields = selectable ? SELECTABLE_FIELDS : undefined;
    }
    if (helm)
      await this.plane.must(
        `${helm} install agones ${writeChart(this.plane, objects)} --namespace ${namespace}`,
      );
    else await this.plane.apply(objects, '--server-side --force-conflicts --validate=false');
    await this.untilUp(namespace);
    await this.plane.restartControllers();
  }

  /** Those that are being deleted. Helm does not wait for them. */
  async untilCrdsHaveGone() {
    const accept = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
    const client = this.plane.client(this.plane.token, { accept });
    await eventually('no CRD is being deleted', async () => {
      const crds = await client.list('/apis/apiextensions.k8s.io/v1/customresourcedefinitions');
      return !crds.some(({ metadata }) => metadata.deletionTimestamp);
    });
  }

  /** Changes the kind of the installed GameServer CRD, as an upgrade or a downgrade of Agones would. */
  async setSelectable(selectable) {
    const { api } = this.plane;
    await api.patch(
      `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${GAME_SERVER_CRD}`,
      [{ op: 'add', path: '/spec/versions/0/selectableFields', value: selectable ? SELECTABLE_FIELDS : [] }],
      'application/json-patch+json',
    );
    await eventually('the API server has the new CRD', async () => {
      const { status } = await api.send(
        'GET',
        '/apis/agones.dev/v1/gameservers?fieldSelector=status.state=None',
      );
      return status === (selectable ? 200 : 400);
    });
  }

  /**
   * Adds the Nodes node-1, node-2 and so on, after `install`. From then on each new server has a pod, and
   * `addNamespace` adds Agones's disruption budget, which Kubernetes's own controller keeps.
   */
  async addNodes(count = 2) {
    this.plane.controllers.add('disruption');
    await this.plane.restartControllers();
    this.nodes ??= new Nodes(this.plane);
    await this.nodes.add(count);
    const budget = pathOf(make.disruptionBudget('default'));
    await eventually(
      'the disruption controller is up',
      async () => (await this.plane.api.get(budget)).status.observedGeneration,
    );
    return this.nodes;
  }

  async untilUp(namespace = 'agones-system') {
    const { api } = this.plane;
    // The real Agones cannot do without pods.
    if (AGONES_BIN && !this.nodes) await (this.nodes = new Nodes(this.plane)).add(1);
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

  /** Scales Deployments to 0, the controller's among them, and waits until it has stopped. */
  async kill(deployments = 'agones-controller agones-extensions', namespace = 'agones-system') {
    await this.plane.must(`kubectl scale deployment ${deployments} --namespace ${namespace} --replicas=0`);
    await eventually(
      'the controller is down',
      async () =>
        !(await this.plane.api.get(deploymentPath(namespace, 'agones-controller'))).status.availableReplicas,
    );
  }

  /** Creates a namespace in which game servers can start, unless it is there. */
  async addNamespace(name) {
    const budgets = this.plane.controllers.has('disruption') ? [make.disruptionBudget(name)] : [];
    for (const object of [make.namespace(name), ...make.sdkAccess(name), ...budgets])
      if (!(await this.plane.api.get(pathOf(object)))) await this.plane.api.create(object);
  }

  /** Creates a Fleet, and its autoscaler if `buffer` is given, and waits for both to settle. */
  async addFleet(namespace, name, { replicas = 2, buffer } = {}) {
    await this.addNamespace(namespace);
    // Just after a reinstall, the API server can still answer 404 for Agones's group.
    await eventually('Fleets are served', () => this.plane.api.create(make.fleet(namespace, name, replicas)));
    if (buffer) await this.plane.api.create(make.autoscaler(namespace, name, buffer));
    await this.untilSettled(namespace, name, Boolean(buffer));
  }

  /** A server outside any Fleet. Where there are pods, it has to start as any other does. */
  async addServer(namespace, name, state = 'Ready') {
    const { api } = this.plane;
    const server = make.gameServer(namespace, name, state);
    if (!this.nodes) return api.create(server);
    await api.create({ ...server, status: undefined });
    await eventually(
      `${name} is Ready`,
      async () => (await api.get(pathOf(server))).status.state === 'Ready',
    );
    return api.patch(pathOf(server), { status: { state } });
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
        status.readyReplicas + status.allocatedReplicas + status.reservedReplicas === spec.replicas &&
        (!scaled || (scaler.status.ableToScale && scaler.status.desiredReplicas === spec.replicas))
      );
    });
  }

  /** Starts a match on the Fleet's last Ready GameServer by name, and gives that server's path. */
  async allocate(namespace, fleet, state = 'Allocated') {
    const { api } = this.plane;
    const base = `/apis/agones.dev/v1/namespaces/${namespace}`;
    const server = await eventually('a server is allocated', async () => {
      const servers = await api.list(`${base}/gameservers?labelSelector=agones.dev/fleet=${fleet}`);
      const ready = servers.findLast(
        ({ metadata, status }) => status.state === 'Ready' && !metadata.deletionTimestamp,
      );
      return api.patch(pathOf(ready), make.setState(ready, state));
    });
    await eventually(
      'the Fleet counts the match',
      async () => (await api.get(`${base}/fleets/${fleet}`)).status[`${state.toLowerCase()}Replicas`] > 0,
    );
    return pathOf(server);
  }

  /** How many of its own requests the guard has denied. */
  deniedWrites() {
    return [...this.#clients.values()].reduce((sum, client) => sum + client.denials(), 0);
  }

  endMatch(path) {
    return this.plane.api.patch(path, { status: { state: 'Shutdown' } });
  }

  /** Waits for whole passes. After one, it has acted on all that was there when this was called. */
  async catchUp(passes = 1) {
    const start = this.#passes;
    await eventually('the stand-in has caught up', () => this.#passes > start + passes);
  }

  /** It writes nothing during `work`, not even its Deployments' status. */
  async pause(work) {
    this.#paused = true;
    await this.catchUp();
    await work().finally(() => (this.#paused = false));
    await this.catchUp();
  }

  async #run() {
    while (!this.#stopped) {
      // The API server may be restarting, or an install half applied.
      const busy = !this.#paused && (await this.#pass().catch(() => false));
      this.#passes++;
      await sleep(busy ? 30 : this.idle ? 1000 : 500);
    }
  }

  async #pass() {
    const { api } = this.plane;
    let controller;
    for (const [namespace, server] of this.servers) {
      const deployments = await api.list(`/apis/apps/v1/namespaces/${namespace}/deployments`);
      const [user, extensions] = await Promise.all(
        DEPLOYMENTS.map((name) =>
          this.#runningAs(deployments.find(({ metadata }) => metadata.name === name)),
        ),
      );
      controller ??= user;
      await this.#realController?.runAs(controller);
      if (await server.runAs(extensions)) {
        // A change of endpoints would make the API server check the APIService again. This does too.
        const annotations = { 'stand-in/changed': String(Date.now()) };
        await api.send('PATCH', `/api/v1/namespaces/${namespace}/services/${WEBHOOK_SERVICE}`, {
          metadata: { annotations },
        });
      }
      for (const deployment of deployments) {
        const up = { 'agones-controller': user, 'agones-extensions': extensions }[deployment.metadata.name];
        if (DEPLOYMENTS.includes(deployment.metadata.name))
          await setAvailable(api, deployment, up ? undefined : 0);
        else if (deployment.metadata.name === 'agones-allocator') await setAvailable(api, deployment);
      }
    }
    if (this.idle || this.servers.size === 0) return false;
    await runHookJobs(api, (user) => this.#as(user));
    const nodesBusy = await this.nodes?.run();
    if (AGONES_BIN || !controller) return nodesBusy;
    const controllerBusy = await reconcile(this.#as(controller), {
      withPods: Boolean(this.nodes),
      firstState: (set) => this.#firstState(set),
      onScale: (write) => this.scaleWrites.push(write),
    });
    return controllerBusy || nodesBusy;
  }

  /** Without pods, a server is at once in the state that it would have come to. */
  async #firstState({ metadata, spec }) {
    if (this.nodes) return 'Creating';
    if (!(await this.plane.api.get(pathOf(make.serviceAccount(metadata.namespace, 'agones-sdk')))))
      return 'Error';
    return make.hasBrokenImage(spec.template.spec) ? 'Scheduled' : 'Ready';
  }

  async #runningAs(deployment) {
    if (!deployment?.spec.replicas) return undefined;
    const { metadata, spec } = deployment;
    const user = `system:serviceaccount:${metadata.namespace}:${spec.template.spec.serviceAccountName}`;
    const { status } = await this.#as(user).send('GET', '/apis/agones.dev/v1/namespaces/default/fleets/none');
    return status === 403 ? undefined : user;
  }

  #as(user) {
    const headers = { 'impersonate-user': user, 'user-agent': 'controller' };
    if (!this.#clients.has(user))
      this.#clients.set(user, this.plane.client(this.plane.token, headers, WORKERS));
    return this.#clients.get(user);
  }
}

export const deploymentPath = (namespace, name) =>
  `/apis/apps/v1/namespaces/${namespace}/deployments/${name}`;

/** Does the Deployment controller's part. By default, every replica that is wanted is available. */
export async function reportReplicas(api, path, count) {
  await setAvailable(api, await api.get(path), count);
}

async function setAvailable(api, { spec, status, metadata }, count) {
  const available = count ?? spec.replicas;
  if ((status.availableReplicas ?? 0) === available && status.observedGeneration === metadata.generation)
    return;
  const replicas = Math.max(spec.replicas, available);
  await api.patch(`${deploymentPath(metadata.namespace, metadata.name)}/status`, {
    status: {
      observedGeneration: metadata.generation,
      replicas,
      updatedReplicas: replicas,
      readyReplicas: available,
      availableReplicas: available,
    },
  });
}
