// One studio's games in one namespace: how it deploys them, and how they stand afterwards.
import { pathOf } from '../sandbox/http.js';
import * as make from '../sandbox/objects.js';
import { eventually } from '../sandbox/processes.js';

const ARGO_CD = 'system:serviceaccount:argocd:argocd-application-controller';

/** A version of a game is `{ fleet, account, image }`, where the first two are endings of names. */
export const FIRST = { fleet: 'a', account: 'a', image: 'game:1' };

export class Game {
  /** `traits` say whether it has its own account, saves to a claim, or is a proxy that stays Ready. */
  constructor(sandbox, namespace, name, traits) {
    Object.assign(this, { ...sandbox, namespace, name, traits });
  }

  objects({ fleet: ending, account, image }) {
    const { namespace, name, traits } = this;
    const accountName = `${name}-${account}`;
    let fleet = structuredClone(make.fleet(namespace, `${name}-${ending}`, traits.saves ? 1 : 2));
    if (traits.saves) fleet = make.savingTo(fleet, name);
    const server = fleet.spec.template;
    server.metadata = { labels: { game: name } };
    server.spec.template.spec.containers[0].image = image;
    if (traits.hasAccount) server.spec.template.spec.serviceAccountName = accountName;
    if (traits.isProxy) server.spec.counters = { players: { count: 0, capacity: 100 } };
    const user = `system:serviceaccount:${namespace}:${accountName}`;
    return [
      ...(traits.hasAccount
        ? [
            make.serviceAccount(namespace, accountName),
            make.roleBinding(namespace, accountName, 'agones-sdk', user),
          ]
        : []),
      ...(traits.saves ? [make.claim(namespace, name)] : []),
      fleet,
    ];
  }

  helm(program, words) {
    return this.plane.sh(`${program} ${words} --namespace ${this.namespace}`);
  }

  upgrade(version, program = 'helm') {
    const chart = `${this.namespace}-${this.name}`;
    this.plane.write(`${chart}/Chart.yaml`, { apiVersion: 'v2', name: 'game', version: '1.0.0' });
    this.plane.write(
      `${chart}/templates/all.yaml`,
      this.objects(version)
        .map((object) => JSON.stringify(object))
        .join('\n---\n'),
    );
    return this.helm(program, `upgrade --install ${this.name} ./${chart} --disable-openapi-validation`);
  }

  /** As Argo CD does, it first prunes all that has left Git, in the foreground, and applies nothing if a prune fails. */
  async sync(objects) {
    const argo = this.plane.client(this.plane.token, {
      'impersonate-user': ARGO_CD,
      'impersonate-group': 'system:masters',
    });
    const wanted = objects.map(pathOf);
    const pruned = (this.synced ?? []).filter((path) => !wanted.includes(path));
    const answers = await Promise.all(
      pruned.map((path) => argo.send('DELETE', path, { propagationPolicy: 'Foreground' })),
    );
    if (answers.some(({ status }) => status >= 300 && status !== 404)) return;
    this.synced = wanted;
    for (const object of objects) {
      const tracked = {
        ...object,
        metadata: { ...object.metadata, labels: { 'app.kubernetes.io/instance': this.name } },
      };
      await argo.send(
        'PATCH',
        `${pathOf(object)}?fieldManager=argocd-controller&force=true`,
        tracked,
        'application/apply-patch+yaml',
      );
    }
  }

  async #list(plural) {
    const all = await this.api.list(`/apis/agones.dev/v1/namespaces/${this.namespace}/${plural}`);
    return all.filter(({ metadata }) => metadata.name.startsWith(`${this.name}-`));
  }

  #claim() {
    return this.api.get(pathOf(make.claim(this.namespace, this.name)));
  }

  /** Starts a match, or has 40 players join a proxy. */
  async play() {
    const fleet = `${this.name}-${FIRST.fleet}`;
    await this.agones.untilSettled(this.namespace, fleet, false);
    this.claimUid = (await this.#claim())?.metadata.uid;
    if (!this.traits.isProxy) return void (this.played = await this.agones.allocate(this.namespace, fleet));
    this.played = pathOf((await this.#list('gameservers'))[0]);
    await this.api.patch(this.played, { status: { counters: { players: { count: 40, capacity: 100 } } } });
  }

  /** Waits until Agones and the garbage collector have nothing left to do. */
  async #settled() {
    return eventually(
      `${this.namespace}/${this.name} has settled`,
      async () => {
        const [fleets, sets, servers] = await Promise.all(
          ['fleets', 'gameserversets', 'gameservers'].map((plural) => this.#list(plural)),
        );
        const living = [...fleets, ...sets]
          .filter(({ metadata }) => !metadata.deletionTimestamp)
          .map(({ metadata }) => metadata.uid);
        const isInPlace = ({ metadata }) =>
          !metadata.deletionTimestamp &&
          (metadata.ownerReferences ?? []).every(({ uid }) => living.includes(uid));
        const ownedBy = (owner, objects) =>
          objects.filter(({ metadata }) => metadata.ownerReferences?.[0].uid === owner.metadata.uid);
        const serversOf = (fleet) => ownedBy(fleet, sets).flatMap((set) => ownedBy(set, servers));
        const isSettled =
          [...fleets, ...sets, ...servers].every(isInPlace) &&
          servers.every(({ status }) => ['Ready', 'Allocated'].includes(status.state)) &&
          sets.every(
            (set) =>
              ownedBy(set, servers).length ===
              Math.max(set.spec.replicas, ownedBy(set, servers).filter(make.isMatch).length),
          ) &&
          fleets.every(
            (fleet) =>
              serversOf(fleet).length ===
              Math.max(fleet.spec.replicas, serversOf(fleet).filter(make.isMatch).length),
          );
        return isSettled && { servers, offered: fleets.flatMap(serversOf) };
      },
      undefined,
      500,
    );
  }

  /** The three things that are at stake: the players who were on it, those who arrive, and the save. */
  async measure() {
    await this.agones.catchUp();
    const { servers, offered } = await this.#settled();
    const claim = await this.#claim();
    return {
      playersStay: servers.some((server) => pathOf(server) === this.played),
      // Players join a world's match.
      serves: offered.some(({ status }) => status.state === 'Ready' || this.traits.saves),
      saveStays:
        !this.traits.saves || (claim?.metadata.uid === this.claimUid && !claim.metadata.deletionTimestamp),
      writers: this.traits.saves ? servers.length : 0,
    };
  }
}
