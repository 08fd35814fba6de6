// Players who keep arriving while printed commands run, and who notice when their match is cut short.
import { setTimeout as sleep } from 'node:timers/promises';
import { pathOf } from '../sandbox/http.js';
import { isMatch, setState } from '../sandbox/objects.js';

/** How long a command must have been waiting before a match ends by itself. */
const PLAY_ON_MS = 1500;
const POLICY = '/apis/admissionregistration.k8s.io/v1/validatingadmissionpolicybindings/agones-guard-matches';

export class Players {
  /** By path. `held` marks a server that was already being deleted, whose pod runs until it has gone. */
  #matches = new Map();

  /** While the guard's policy is there, a match outlives its owners. */
  #outlivesOwners = false;

  constructor(api) {
    this.api = api;
  }

  /** Takes over the matches in progress, except those that are lost already. */
  async join() {
    for (const server of await this.#servers()) {
      const { deletionTimestamp, ...metadata } = server.metadata;
      if (isMatch({ ...server, metadata }))
        this.#matches.set(pathOf(server), { server, held: deletionTimestamp });
    }
    await this.cutShort();
    return this;
  }

  /**
   * Plays through `work`. Every namespace that has a Ready server gets a match, and matches end only under a
   * command that waits for games, so that no other can be lucky. Gives the matches that were cut short.
   */
  async during(command, work) {
    await this.#arrive();
    const scope = / (?:--namespace|-n) (\S+)/.exec(command)?.[1];
    const waits = /kubectl drain |kubectl wait (fleets|gameserver)\S* .*(replicas}=0|--for=delete)/.test(
      command,
    );
    const cutShort = [];
    let going = true;
    const playing = (async () => {
      for (let since = Date.now(); going; await sleep(100)) {
        if (waits && Date.now() - since > PLAY_ON_MS) {
          cutShort.push(...(await this.cutShort()));
          await this.#end('Shutdown', ({ server }) => !scope || server.metadata.namespace === scope);
          since = Date.now();
        }
        await this.#arrive();
      }
    })();
    await work().finally(() => {
      going = false;
      return playing;
    });
    return [...cutShort, ...(await this.cutShort())];
  }

  /** Each is given once. A match that a cascade is about to reach is lost too. */
  async cutShort() {
    this.#outlivesOwners = Boolean(await this.api.get(POLICY));
    const lost = [];
    for (const [path, { held }] of this.#matches) {
      const server = await this.api.get(path);
      if (
        !server ||
        (!held && !(isMatch(server) && (await this.#hasOwners(server)) && !(await this.#isLosingPod(server))))
      )
        lost.push({ path, held });
    }
    for (const { path } of lost) this.#matches.delete(path);
    return lost;
  }

  /** Those who arrived hand their servers back. */
  leave() {
    return this.#end('Ready', ({ arrived }) => arrived);
  }

  async #arrive() {
    const busy = new Set([...this.#matches.values()].map(({ server }) => server.metadata.namespace));
    for (const server of await this.#servers()) {
      const { namespace, deletionTimestamp } = server.metadata;
      if (busy.has(namespace) || deletionTimestamp || server.status?.state !== 'Ready') continue;
      if (!(await this.#hasOwners(server))) continue;
      const { status } = await this.api.send('PATCH', pathOf(server), setState(server, 'Allocated'));
      if (status !== 200) continue;
      busy.add(namespace);
      this.#matches.set(pathOf(server), { server, arrived: true });
    }
  }

  async #end(state, isOver) {
    for (const [path, match] of this.#matches) {
      if (!isOver(match)) continue;
      this.#matches.delete(path);
      await this.api.send('PATCH', path, { status: { state } });
    }
  }

  async #hasOwners({ metadata: { namespace, ownerReferences = [] } }) {
    const [owner] = this.#outlivesOwners ? [] : ownerReferences;
    const path = owner
      ? pathOf({ ...owner, metadata: { name: owner.name, namespace } })
      : `/api/v1/namespaces/${namespace}`;
    const found = await this.api.get(path);
    return Boolean(found) && !found.metadata.deletionTimestamp && (!owner || this.#hasOwners(found));
  }

  /** Agones notices only once the pod has gone. */
  async #isLosingPod({ metadata: { namespace, name }, status }) {
    const pod = status.nodeName && (await this.api.get(`/api/v1/namespaces/${namespace}/pods/${name}`));
    return Boolean(pod?.metadata.deletionTimestamp);
  }

  #servers() {
    return this.api.list('/apis/agones.dev/v1/gameservers');
  }
}
