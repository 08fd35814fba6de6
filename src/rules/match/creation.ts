// A game may not be created on the save of a world that is being played.
import { z } from 'zod';
import { fleets, gameServerSets, type Scalable } from '../../agones/fleets.js';
import type { MatchNeeds } from '../../agones/match-needs.js';
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import { readWorlds, type World } from '../../agones/worlds.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import { say } from '../../output/message.js';
import { exemptionForGames } from '../exempt.js';
import { metadata, objectIn, userOf, type AdmissionRequest } from '../request.js';
import type { Context, Parsed, RuleSettings } from '../rule.js';
import { allow, type Verdict } from '../verdict.js';
import { revertAdvice } from '../way-back.js';
import { describeGame, judgeWorlds, TWO_GAMES } from '../world-denial.js';
import { gameSpec } from './game-spec.js';

export const GAME_KINDS: Record<string, Kind<Scalable | GameServer>> = {
  Fleet: fleets,
  GameServerSet: gameServerSets,
  GameServer: gameServers,
};

interface Creation {
  kind: string;
  game: Scalable | GameServer;
  user: string;
}

const NO_WORLD = allow('no-world', 'no world is being played on a save that it writes to');
const schema = z.object({ metadata: metadata.optional(), spec: gameSpec.nullish() });

export function parseCreation(
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<Creation> | undefined {
  const [kind, type] =
    Object.entries(GAME_KINDS).find(([, { resource }]) => resource.plural === request.resource.resource) ??
    [];
  const raw = objectIn(request, 'object', schema.nullish());
  const name = raw?.metadata?.name || raw?.metadata?.generateName;
  const { namespace } = request;
  const game = name && namespace && type?.parse({ ...raw, metadata: { ...raw.metadata, name, namespace } });
  if (!kind || !game) return undefined;
  const user = userOf(request);
  return {
    object: { apiVersion: 'agones.dev/v1', kind, name: game.name, namespace },
    subject: { kind, game, user },
    earlyVerdict: game.mounts.length === 0 ? NO_WORLD : exemptionForGames(user, settings),
  };
}

export async function judgeCreation(
  { kind, game, user }: Creation,
  needs: MatchNeeds,
  context: Context,
): Promise<Verdict> {
  const { name, namespace, mounts, release } = game;
  const isMounted = (claim: string): boolean => mounts.some((mount) => mount.claim === claim);
  const matches = await needs.matchesNeeding('claim', isMounted, namespace, context);
  const sharesSave = ({ server, claim }: World): boolean =>
    server.mounts.some(
      (theirs) =>
        theirs.claim === claim.name &&
        theirs.folder !== undefined &&
        mounts.some((ours) => ours.claim === theirs.claim && ours.folder === theirs.folder),
    );
  // Creating the world's own game again fails anyway, and tools rely on the AlreadyExists that they get for it.
  const worlds = (await readWorlds(matches, context.cluster.live, context.deadline)).filter(
    (world) => sharesSave(world) && describeGame(world) !== `${kind} ${name}`,
  );
  const afterHelm = release ? ['Helm has deleted nothing. `agones-guard doctor` prints the rollback.'] : [];
  const verdict = await judgeWorlds(
    worlds,
    {
      code: 'second-game',
      user,
      action: 'create it',
      effect: TWO_GAMES,
      refusal: (world) => ({
        problem: [
          `${kind} ${namespace}/${name} may not be created yet: a match on ${describeGame(world)} saves to the same folder of PersistentVolumeClaim ${world.claim.name}.`,
        ],
        outcome: say([`This ${kind} was not created.`, ...revertAdvice(user), ...afterHelm].join(' ')),
      }),
      lastStep: say('Only once the wait has succeeded, deploy again.'),
    },
    context,
  );
  if (!verdict?.event) return verdict ?? NO_WORLD;
  return {
    ...verdict,
    warnings: ['agones-guard would deny this creation in enforce mode', verdict.reason],
    event: { ...verdict.event, action: 'Creation' },
  };
}
