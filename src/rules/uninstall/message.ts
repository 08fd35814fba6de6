import { gapsIn, unreadIn } from '../../agones/install/dependents.js';
import { describeMatches, hasMatches, type Games } from '../../agones/games.js';
import { crds } from '../../agones/install/parts.js';
import { overrideIn } from '../../kubernetes/client/metadata.js';
import { atLeast } from '../../kubernetes/client/unread.js';
import { infoOf } from '../../kubernetes/deploy-tools/ownership.js';
import { setOverride } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import { say, type Message } from '../../output/message.js';
import { clip, counted } from '../../output/text.js';
import { NO_CONTROLLER } from '../../plan/drain.js';
import { namespacePlan } from '../../plan/namespace.js';
import { NAMES_WIDTH } from '../../plan/owners.js';
import { shortcutFor, stepsOf } from '../../plan/plan.js';
import { callOff, reapply } from '../../plan/reinstall.js';
import { overrideMistake } from '../override.js';
import type { UninstallFacts } from './facts.js';
import type { Removal } from './removal.js';

const describeGames = ({ servers, matches }: Games): string =>
  `${counted(atLeast(servers), 'GameServer')}${hasMatches(matches) ? `, with ${describeMatches(matches)},` : ''}`;

/** It comes once for each CRD, among other output, so it is at most 10 lines. */
export function crdMessage(
  { object, override }: Removal,
  games: Games,
  { owner }: UninstallFacts,
  advice: string,
): Message {
  return {
    problem: [
      `CRD ${object.name} stays, since ${describeGames(games)} would go with Agones's CRDs.`,
      ...overrideMistake(ALLOW_DELETION, override),
    ],
    lead: "The same command may have removed Agones's controller and the games' account. If so, no new match starts, and those that go on cannot report their end.",
    steps: [
      owner ? callOff(owner, object.release, 'To restore it,') : reapply(object, 'To restore it,'),
      say(advice),
    ],
    override: {
      text: ['To delete it anyway, set the override and retry:'],
      commands: [setOverride(one(crds, object), ALLOW_DELETION)],
    },
    compact: true,
  };
}

export function hookMessage(
  { object, namespace = '' }: Removal,
  games: Games,
  { hosts, inventory, owner }: UninstallFacts,
): Message {
  const { release } = object;
  const host = hosts.find(({ name }) => name === namespace);
  const undo = owner
    ? callOff(owner, release, 'If you did not mean it,')
    : release && reapply({ release }, 'If you did not mean it,');
  const options = { namesWidth: NAMES_WIDTH, keepNamespace: true };
  const plan = inventory && namespacePlan(host ?? infoOf({ name: namespace }), inventory, options);
  const [gap] = inventory ? [...unreadIn(inventory), ...gapsIn(inventory)] : [];
  return {
    problem: [
      inventory
        ? `Uninstalling Agones now would take ${describeGames(games)} with it.`
        : `Agones is still releasing ${describeGames(games)} and Helm would remove its controller first.`,
      'Helm has deleted nothing. (If you are applying a rendered chart, render it with --no-hooks.)',
      ...(host ? overrideMistake(ALLOW_DELETION, overrideIn(host, ALLOW_DELETION)) : []),
      ...(gap ? [`This may be incomplete: ${clip(gap.message, 160)}.`] : []),
    ],
    lead: inventory?.install.noController ? NO_CONTROLLER : 'Do this instead, in order.',
    shortcut: plan && shortcutFor(plan, inventory.games, namespace, '--keep-namespace'),
    steps: [...(undo ? [undo] : []), ...(plan ? stepsOf(plan) : [say('Otherwise retry in a moment.')])],
    override: {
      text: ['To uninstall anyway, which ends every match, set the override and retry:'],
      commands: [setOverride(one(namespaces, { name: namespace }), ALLOW_DELETION)],
    },
  };
}
