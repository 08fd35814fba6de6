// Many namespace deletions at once, as from a clean-up script. Three in five have a match.
import * as make from '../test/sandbox/objects.js';
import { accountsWith, inParallel } from './cluster.js';

const NAMESPACES = 2000;
const ACCOUNTS = 20;
const hasGames = (index) => index % 5 < 3;

export async function measureBursts({ plane, api }) {
  await inParallel(NAMESPACES, async (index) => {
    await api.create(make.namespace(`burst-${index}`));
    if (hasGames(index)) await api.create(make.gameServer(`burst-${index}`, 'match', 'Allocated'));
  });
  const deletes = { apiGroups: [''], resources: ['namespaces'], verbs: ['delete'] };
  const accounts = await accountsWith({ plane, api }, 'default', 'cleaner', deletes, ACCOUNTS);

  async function burst(sent, by, clients) {
    const indexes = Array.from({ length: sent }, (_, index) => index);
    // The connections are made first, so that the requests do arrive at once.
    await Promise.all(indexes.map((index) => clients[index % clients.length].send('GET', '/livez/ping')));
    const answers = await Promise.all(
      indexes.map((index) =>
        clients[index % clients.length].send('DELETE', `/api/v1/namespaces/burst-${index}`, {
          dryRun: ['All'],
        }),
      ),
    );
    const wrong = answers.find(({ status }, index) => status === 403 && !hasGames(index));
    if (wrong) throw new Error(`wrong denial: ${wrong.text}`);
    const withGames = answers.filter((_, index) => hasGames(index));
    return {
      sent,
      by,
      withGames: withGames.length,
      passed: withGames.filter(({ status }) => status === 200).length,
    };
  }
  const results = [await burst(500, 'an admin', [api]), await burst(NAMESPACES, 'ServiceAccounts', accounts)];
  for (const client of accounts) client.close();
  await inParallel(
    NAMESPACES,
    (index) =>
      hasGames(index) && api.delete(`/apis/agones.dev/v1/namespaces/burst-${index}/gameservers/match`),
  );
  return results;
}
