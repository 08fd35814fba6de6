// The stages of the acceptance run. Players arrive for the Fleet `busy` throughout, no one plays `quiet`, and `long`
// has one match that lasts until the drain has waited for it. `retired` comes and goes within one stage.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf } from '../sandbox/http.js';
import * as make from '../sandbox/objects.js';
import { eventually } from '../sandbox/processes.js';
import { Arrivals, askAgones, finishMatch } from '../support/arrivals.js';
import { PATIENCE_MS } from './cluster.js';
import { autoscaler, BUFFER, fleet, gameNamespace, NAMESPACE, QUIET, RETIRED } from './games.js';

const HERE = `--namespace ${NAMESPACE}`;

async function succeeds(running) {
  const { code, stdout, stderr } = await running;
  assert.ok(code === 0, `a command ended with ${code}:\n${stdout}${stderr}`);
  return stdout + stderr;
}

async function isDenied(what, running) {
  const { code, stdout, stderr } = await running;
  assert.ok(
    code !== 0 && /agones-guard\.internal\\?" denied the request/.test(stderr),
    `the guard did not deny ${what}. Does every rule enforce?\n${stdout}${stderr}`,
  );
}

export class Scenario {
  #players;
  #node;
  #longMatch;
  #created = false;
  #cordoned = false;

  /** Each says what it saw, or throws. */
  stages = {
    'Start the games': () => this.#start(),
    'Deploy a new version': () => this.#deploy(),
    'Make each mistake': () => this.#makeMistakes(),
    'Delete a Fleet while players arrive': () => this.#deleteFleet(),
    'Drain a node': () => this.#drain(),
    'Tear the games down': () => this.#tearDown(),
  };

  /** `signal` cuts every wait short. */
  constructor(cluster, { image, agonesNamespace, signal }) {
    Object.assign(this, { ...cluster, image, agonesNamespace, signal });
  }

  async #start() {
    const { api, image } = this;
    const [namespace, ...access] = gameNamespace();
    await api.create(namespace);
    this.#created = true;
    const games = [fleet('busy', BUFFER, { image }), autoscaler('busy'), fleet('quiet', QUIET, { image })];
    await succeeds(this.apply([...access, ...games]));
    await this.#untilReady('busy', BUFFER);
    const [{ status }] = await this.#untilReady('quiet', QUIET);

    this.#node = status.nodeName;
    const { labels } = (await api.get(`/api/v1/nodes/${this.#node}`)).metadata;
    const nodeSelector = { 'kubernetes.io/hostname': labels['kubernetes.io/hostname'] };
    await succeeds(this.apply(fleet('long', 1, { image, nodeSelector })));
    await this.#untilReady('long', 1);
    this.#longMatch = await this.#until('the long match starts', () => askAgones(api, NAMESPACE, 'long'));

    this.#players = this.#arrivals('busy', 10_000);
    return 'three Fleets are up, and a player arrives every 10 s';
  }

  async #deploy() {
    // The autoscaler never wants fewer than its buffer, so this count is never its own.
    const next = fleet('busy', 1, { image: this.image, version: '2' });
    await this.#until(
      'the autoscaler is active',
      async () => (await this.api.get(pathOf(autoscaler('busy')))).status.ableToScale,
    );
    await isDenied('a deploy that carries replicas', this.apply(next));
    await succeeds(this.kubectl(`annotate fleet busy ${HERE} agones-guard/keep-replicas=true`));
    assert.match(await succeeds(this.apply(next)), /Warning: .*agones-guard/);
    assert.ok((await this.api.get(pathOf(next))).spec.replicas >= BUFFER, 'the count was not kept');

    const isNew = ({ spec }) => spec.template.spec.containers[0].env[0].value === '2';
    await this.#until('the rolling update is over', async () => (await this.#serversOf('busy')).every(isNew));
    await this.#untilReady('busy', BUFFER);
    this.#checkPlayers();
    return 'it was denied while it carried replicas, and rolled out once the count was kept';
  }

  async #makeMistakes() {
    const [{ metadata }] = await this.#serversOf('long');
    await succeeds(this.kubectl(`annotate fleet long ${HERE} agones-guard/allow-deletion=false`));
    const mistakes = [
      `scale fleet busy ${HERE} --replicas=1`,
      ...[
        'fleet long',
        `gameserverset ${metadata.ownerReferences[0].name}`,
        `gameserver ${this.#longMatch}`,
        `pod ${this.#longMatch}`,
        'serviceaccount agones-sdk',
        'rolebinding agones-sdk-access',
      ].map((object) => `delete ${object} ${HERE} --wait=false`),
      `delete namespace ${NAMESPACE} --wait=false`,
      // These are not the run's own, so a guard that failed must not cost them.
      ...[`namespace ${this.agonesNamespace}`, 'crd gameservers.agones.dev', `node ${this.#node}`].map(
        (object) => `delete ${object} --dry-run=server`,
      ),
    ];
    for (const mistake of mistakes) await isDenied(`kubectl ${mistake}`, this.kubectl(mistake));
    await succeeds(this.kubectl(`annotate fleet long ${HERE} agones-guard/allow-deletion-`));
    this.#checkPlayers();
    return `all ${mistakes.length} were denied`;
  }

  async #deleteFleet() {
    const retired = fleet('retired', RETIRED, { image: this.image });
    await succeeds(this.apply(retired));
    await this.#untilReady('retired', RETIRED);
    const players = this.#arrivals('retired', 1000);
    try {
      await this.#until(
        'the Fleet counts a match',
        async () => (await this.api.get(pathOf(retired))).status.allocatedReplicas > 0,
      );
      assert.match(await succeeds(this.kubectl(`delete fleet retired ${HERE}`)), /Warning: .*run to the end/);
      await this.#until('a player is turned away', () => players.refused.length > 0);
    } finally {
      await players.stop();
    }
    assert.deepEqual(players.lost, []);

    const left = `get gameserversets,gameservers,pods ${HERE} --output=name`;
    await this.#until(
      'nothing of the Fleet is left',
      async () => !(await succeeds(this.kubectl(left))).includes('/retired-'),
    );
    this.#checkPlayers();
    return `its ${players.played} matches ran to their end, and no set, server or pod is left`;
  }

  async #drain() {
    const node = this.#node;
    // Its replacement could run on this node only.
    await succeeds(this.kubectl(`scale fleet long ${HERE} --replicas=0`));
    const idle = await this.#serversOf('quiet', node);
    assert.ok(idle.length > 0, `the quiet Fleet has no server on ${node}`);

    let [said, ended] = ['', false];
    this.#cordoned = true;
    const drain = this.kubectl(
      `drain ${node} --pod-selector=agones.dev/role=gameserver --delete-emptydir-data --timeout=9m`,
      { onOutput: (text) => (said += text) },
    ).finally(() => (ended = true));
    const waitsForMatch = new RegExp(`agones-guard\\.internal.*${this.#longMatch}`);
    await this.#until(
      'the quiet Fleet has moved, and kubectl names the match that it waits for',
      async () => ended || (waitsForMatch.test(said) && (await this.#serversOf('quiet', node)).length === 0),
    );
    assert.ok(!ended, `the drain ended during a match:\n${said}`);
    await finishMatch(this.api, NAMESPACE, this.#longMatch);
    await succeeds(drain);

    const pods = await this.api.list(
      `/api/v1/namespaces/${NAMESPACE}/pods?fieldSelector=spec.nodeName=${node}`,
    );
    assert.deepEqual(
      pods.map(({ metadata }) => metadata.name),
      [],
      `game pods are left on ${node}`,
    );
    await this.#untilReady('quiet', QUIET);
    await this.#uncordon();
    this.#checkPlayers();
    return `${node} waited for its match, and the quiet Fleet's ${idle.length} servers there moved`;
  }

  async #tearDown() {
    await this.#until('a match is in progress', async () =>
      (await this.#serversOf('busy')).some(make.isMatch),
    );
    this.#checkPlayers();
    await succeeds(this.agonesGuard(`teardown ${NAMESPACE} --yes --timeout 5m`));
    await this.#players.stop();
    // Turning players away is what a teardown is for.
    assert.deepEqual(this.#players.lost, []);
    assert.ok(!(await this.api.get(`/api/v1/namespaces/${NAMESPACE}`)), 'the namespace is still there');
    return `the namespace is gone. All ${this.#players.played + 1} matches ran to their end, and until the teardown every player got a server`;
  }

  /** Leaves the cluster as it was, however far the run got. */
  async cleanUp() {
    await this.#uncordon();
    await this.#players?.stop();
    if (!this.#created || !(await this.api.get(`/api/v1/namespaces/${NAMESPACE}`))) return;
    await succeeds(
      this.kubectl(`annotate namespace ${NAMESPACE} agones-guard/allow-deletion=true --overwrite`),
    );
    await succeeds(this.kubectl(`delete namespace ${NAMESPACE} --ignore-not-found --timeout=5m`));
  }

  async #uncordon() {
    if (this.#cordoned) await succeeds(this.kubectl(`uncordon ${this.#node}`));
    this.#cordoned = false;
  }

  #arrivals(name, gapMs) {
    const stream = { namespace: NAMESPACE, fleet: name, allocate: askAgones, playMs: 15_000 };
    return new Arrivals(this.api, { ...stream, gap: () => sleep(gapMs) });
  }

  #checkPlayers() {
    const { lost, refused } = this.#players;
    assert.deepEqual({ lost, refused }, { lost: [], refused: [] });
  }

  async #serversOf(name, node) {
    const servers = await this.api.list(
      `/apis/agones.dev/v1/namespaces/${NAMESPACE}/gameservers?labelSelector=agones.dev/fleet=${name}`,
    );
    return servers.filter(({ status }) => !node || status.nodeName === node);
  }

  #untilReady(name, count) {
    return this.#until(`Fleet ${name} has ${count} Ready`, async () => {
      const ready = (await this.#serversOf(name)).filter(
        ({ metadata, status }) => status.state === 'Ready' && !metadata.deletionTimestamp,
      );
      return ready.length >= count && ready;
    });
  }

  async #until(what, check) {
    const found = await eventually(what, () => this.signal.aborted || check(), PATIENCE_MS, 1000);
    this.signal.throwIfAborted();
    return found;
  }
}
