// What a denial offers in place of deleting a namespace, or of uninstalling Agones.
import { describeFleets, describeLoss, hasGames, loneServers, type Games } from '../agones/games.js';
import { describeClaims } from '../agones/install/namespace-claims.js';
import type { Inventory } from '../agones/install/dependents.js';
import { namesOf } from '../kubernetes/client/metadata.js';
import { isUnread, type Read } from '../kubernetes/client/unread.js';
import type { ObjectInfo } from '../kubernetes/deploy-tools/ownership.js';
import { ALLOW_DELETION } from '../names.js';
import { guard } from '../output/command.js';
import { fits, say, type Message, type Step } from '../output/message.js';
import { fitted } from '../output/text.js';
import { NO_CONTROLLER } from './drain.js';
import { hasOnlyNamespaceRights, namespacePlan, ownedIn, unreadPlan, type PlanOptions } from './namespace.js';
import { operatorsOf, ownedGames, ownerAdvice } from './owners.js';
import { stepsOf } from './plan.js';

/** The extra lines that a denial may take if the install has to be removed object by object. */
const BY_OBJECT_LINES = 20;

export function withSteps(
  denial: Omit<Message, 'steps'> & { maxLines: number },
  namespace: ObjectInfo,
  inventory: Read<Inventory>,
  options: PlanOptions,
): Message {
  const { name } = namespace;
  if (isUnread(inventory)) return { ...denial, steps: unreadPlan(name, inventory) };
  const { install, games, namedClaims } = inventory;
  const claims = options.keepNamespace ? [] : describeClaims(namedClaims, 'at least ');
  const refusal = { ...denial, problem: [...denial.problem, ...claims] };
  const plan = namespacePlan(namespace, inventory, options);
  const steps = stepsOf(plan);
  const needsPerson = plan.some((stage) => stage.needsPerson);
  if (needsPerson && plan.length === 1) return { ...refusal, steps };

  const keepsNamespace = options.keepNamespace || hasOnlyNamespaceRights(install);
  const scope = [name, ...(keepsNamespace ? ['--keep-namespace'] : [])];
  const goal = describeGoal(inventory, keepsNamespace);
  if (games.noController && games.servers.total > 0)
    return { ...refusal, lead: NO_CONTROLLER, steps: [endMatchesStep(games, goal, scope)] };

  const locked = namesOf(games.fleets.items.filter((fleet) => fleet.locked));
  const unlock = `Fleet ${fitted(locked, 40)} is locked. Go on only if it may go, and remove its annotation ${ALLOW_DELETION}.`;
  const first = locked.length > 0 ? [say(unlock)] : [];
  const byObject = plan.some((stage) => stage.byObject);
  const message = {
    ...refusal,
    lead: `To ${goal}${hasGames(games) ? ', and let the matches finish first' : ''}:`,
    steps: [...first, ...steps],
    shortcut:
      needsPerson || operatorsOf(ownedGames(games)).length > 0 ? undefined : guard('teardown', ...scope),
    maxLines: refusal.maxLines + (byObject ? BY_OBJECT_LINES : 0),
  };
  const isListComplete = games.fleets.complete && (games.servers.complete || loneServers(games).length === 0);
  if (options.byUser || (isListComplete && fits(message))) return message;

  const owners = ownerAdvice(ownedIn(keepsNamespace ? undefined : namespace, inventory));
  const order = hasGames(games)
    ? 'Stop the autoscalers, scale to 0, wait for the matches to end, and only then delete.'
    : 'Remove what depends on the namespace.';
  const list = { text: [`${order} This prints the commands:`], commands: [guard('plan', name)] };
  // The steps of `plan` end by deleting the namespace, so it is not offered where the namespace stays.
  const shortMessage = {
    ...message,
    steps: [...first, ...owners, keepsNamespace && message.shortcut ? say(order) : list],
  };
  return fits(shortMessage) ? shortMessage : { ...message, steps: [list] };
}

/** Says what the steps remove, as the rest of a sentence that starts with "To". */
function describeGoal({ install, games }: Inventory, keepsNamespace: boolean): string {
  const agones = install.isOnlyInstall ? 'Agones' : 'this install of Agones';
  const which = games.fleets.total > 0 ? ` (${describeFleets(games, 40)})` : '';
  const all = `${games.namespace ? 'its games' : 'EVERY game in the cluster'}${which}`;
  if (!install.hostsAgones) return `delete ${keepsNamespace ? '' : 'the namespace, with '}${all}`;
  return `remove ${agones}${keepsNamespace ? '' : ' and this namespace'}${hasGames(games) ? `, with ${all}` : ''}`;
}

const endMatchesStep = (games: Games, goal: string, scope: string[]): Step => ({
  text: [`Only if you cannot restore it, ${goal}.`, `This ends ${describeLoss(games)}. It asks first:`],
  commands: [guard('teardown', ...scope, '--end-matches')],
});
