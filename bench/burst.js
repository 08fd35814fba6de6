// Many namespace deletions at once, as from a clean-up script. Three in five have a match.
import * as make from '../test/sandbox/objects.js';
import { accountsWith, inParallel } from './cluster.js';
import { scaled } from './options.js';

const NAMESPACES = scaled(2000, 20);
const ACCOUNTS = 20;
const hasGames = (index) => index % 5 < 3;

export async function measureBurst({ plane, api }) {
  await inParallel(NAMESPACES, async (index) => {
    await api.create(make.namespace(`burst-${index}`));
    if (hasGames(index)) await api.create(make.gameServer(`burst-${index}`, 'match', 'Allocated'));
  });
  const deletes = { apiGroups: [''], resources: ['namespaces'], verbs: ['delete'] };
  const accounts = await accountsWith({ plane, api }, 'default', 'cleaner', deletes, ACCOUNTS);

  const names = Array.from({ length: NAMESPACES }, (_, index) => `burst-${index}`);
  await connect(NAMESPACES, accounts);
  const answers = await Promise.all(
    names.map((name, index) => tryDeleting(accounts[index % ACCOUNTS], name)),
  );
  for (const client of accounts) client.close();

  const wrong = answers.find(({ status }, index) => status === 403 && !hasGames(index));
  if (wrong) throw new Error(`wrong denial: ${wrong.text}`);
  const withGames = answers.filter((_, index) => hasGames(index));
  return {
    sent: NAMESPACES,
    withGames: withGames.length,
    passed: withGames.filter(({ status }) => status === 200).length,
  };
}

/** The connections are made first, so that the requests do arrive at once. */
export const connect = (count, clients) =>
  Promise.all(
    Array.from({ length: count }, (_, index) => clients[index % clients.length].send('GET', '/livez/ping')),
  );

export const tryDeleting = (client, namespace) =>
  client.send('DELETE', `/api/v1/namespaces/${namespace}`, { dryRun: ['All'] });
