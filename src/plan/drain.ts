// The order in which games go without ending a match.
import { abandonGames, clearsFinalizers } from './actions/abandon-games.js';
import { drainGames, drainsStandalone } from './actions/drain-games.js';
import { removeGames } from './actions/remove-games.js';
import { stopAutoscalers } from './actions/stop-autoscalers.js';
import { describeLoss, hasGames, type Games } from '../agones/games.js';
import type { AllParts } from '../agones/install/installation.js';
import { isUnread, mayExist } from '../kubernetes/client/unread.js';
import { say } from '../output/message.js';
import { clip } from '../output/text.js';
import { NAMES_WIDTH, ownedGames, ownerAdvice } from './owners.js';
import type { Plan } from './plan.js';

/** Leads into the steps where they have to end matches. */
export const NO_CONTROLLER =
  'No Agones controller is available. Restoring it is best: then retry for new steps. Otherwise:';

/** `parts` of the install decide which commands can work. */
export function gamesPlan(
  games: Games,
  parts: Pick<AllParts, 'crds' | 'webhooks'> = { crds: [], webhooks: [] },
): Plan {
  const { namespace, fleet, noController } = games;
  const which = fleet
    ? "the Fleet's autoscaler"
    : `the FleetAutoscalers${namespace ? '' : ' of every namespace'}`;
  const stop = {
    text: [`Remove ${which}, so that nothing scales up again:`],
    actions: [stopAutoscalers(games)],
  };
  const unnamed =
    fleet && isUnread(games.autoscalers)
      ? [
          say(
            `Remove the Fleet's autoscaler, if it has one. That could not be read: ${clip(games.autoscalers.message, 100)}.`,
          ),
        ]
      : [];
  if (!hasGames(games) && !mayExist(games.autoscalers)) return [];

  const what = fleet ? 'the Fleet' : namespace ? 'the games' : 'the games of every namespace';
  const loss = describeLoss(games);
  const abandon = {
    text: [
      `Remove ${what}${clearsFinalizers(games) ? ', and clear the finalizers yourself' : ''}.`,
      `With no controller nothing drains. This ends ${loss}:`,
    ],
    actions: hasGames(games) ? abandonGames(games, parts) : [],
  };
  if (noController) return [...unnamed, stop, abandon];

  // Even if the servers are all leaving: the next stage deletes whichever exist when it is pasted.
  const drain = {
    text: [
      `Drain${drainsStandalone(games, parts.crds) ? ', once nothing creates GameServers outside a Fleet' : ''}. If a command fails or times out, repeat this step.`,
      `Matches run to their end. Go on only once all of it has succeeded, or you end ${loss}:`,
    ],
    actions: [drainGames(games, parts.crds)],
  };
  const removal = removeGames(games, parts.crds);
  const leavesWithCrd = removal.commands.length === 0 && mayExist(games.servers);
  return [
    ...unnamed,
    stop,
    drain,
    {
      text: [fleet ? 'Delete the Fleet:' : `Remove ${what}, while the controller still runs:`],
      actions: [removal],
    },
    ...(leavesWithCrd ? [say('The GameServers are being deleted with their CRD. Give that a moment.')] : []),
  ];
}

export const fleetPlan = (games: Games): Plan => [
  ...ownerAdvice(ownedGames(games), games, NAMES_WIDTH),
  ...gamesPlan(games),
];
