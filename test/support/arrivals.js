// A steady stream of players for one Fleet. Each asks for a server, plays for a while and leaves.
import { setTimeout as sleep } from 'node:timers/promises';
import { isMatch, setState } from '../sandbox/objects.js';

const serversIn = (namespace) => `/apis/agones.dev/v1/namespaces/${namespace}/gameservers`;

/** Asks Agones as a matchmaker does, and gives the server's name. It throws if it gets none. */
export async function askAgones(api, namespace, fleet) {
  const { status } = await api.create({
    apiVersion: 'allocation.agones.dev/v1',
    kind: 'GameServerAllocation',
    metadata: { namespace },
    spec: { selectors: [{ matchLabels: { 'agones.dev/fleet': fleet } }] },
  });
  if (status.state !== 'Allocated') throw new Error(`Agones answered ${status.state}`);
  return status.gameServerName;
}

/** The same without Agones's allocator, which the sandbox lacks. Like it, it takes no notice of cordons. */
export async function takeReadyServer(api, namespace, fleet) {
  for (const server of await api.list(`${serversIn(namespace)}?labelSelector=agones.dev/fleet=${fleet}`)) {
    const { name, deletionTimestamp } = server.metadata;
    if (deletionTimestamp || server.status.state !== 'Ready') continue;
    const { status } = await api.send(
      'PATCH',
      `${serversIn(namespace)}/${name}`,
      setState(server, 'Allocated'),
    );
    if (status === 200) return name;
  }
  throw new Error('no server is Ready');
}

/** Ends a match as its game would. It throws if the server or its pod did not last until now. */
export async function finishMatch(api, namespace, name) {
  const path = `${serversIn(namespace)}/${name}`;
  const [server, pod] = await Promise.all([
    api.get(path),
    api.get(`/api/v1/namespaces/${namespace}/pods/${name}`),
  ]);
  if (!server || !isMatch(server)) throw new Error(`the match on ${name} lost its server`);
  await api.patch(path, { status: { state: 'Shutdown' } });
  if (!pod || pod.metadata.deletionTimestamp) throw new Error(`the match on ${name} lost its pod`);
}

export class Arrivals {
  played = 0;
  /** The reason for each player who got no server. */
  refused = [];
  /** The reason for each match that was cut short, or whose fate could not be read. */
  lost = [];
  #open = true;
  #players = [];
  #arriving;

  /** Players arrive from now on. `allocate` is `askAgones` or `takeReadyServer`, and `gap` waits between two. */
  constructor(api, { namespace, fleet, allocate, gap, playMs }) {
    const play = async (name) => {
      await sleep(playMs);
      await finishMatch(api, namespace, name).then(
        () => this.played++,
        ({ message }) => this.lost.push(message),
      );
    };
    this.#arriving = (async () => {
      for (; this.#open; await gap())
        this.#players.push(
          allocate(api, namespace, fleet).then(play, ({ message }) => this.refused.push(message)),
        );
    })();
  }

  /** No more arrive. It waits for those who are playing. */
  async stop() {
    this.#open = false;
    await this.#arriving;
    await Promise.all(this.#players);
  }
}
