import { describeMatches, matchesIn, type Games } from '../../agones/games.js';
import { crds } from '../../agones/parts.js';
import { overrideIn } from '../../cluster/metadata.js';
import { namespaces } from '../../kubernetes/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import type { Message } from '../../output/message.js';
import { counted } from '../../output/text.js';
import { one, say, setOverride, type Step } from '../../plan/action.js';
import { NO_CONTROLLER } from '../../plan/games.js';
import { emptyingSteps, teardownOf, WEBHOOK } from '../../plan/namespace.js';
import { reapply, rollBack } from '../../plan/reinstall.js';
import { overrideMistake } from '../override.js';
import type { UninstallFacts } from './facts.js';
import type { Removal } from './removal.js';

function describeGames(games: Games): string {
  const matches = matchesIn(games);
  return `${counted(games.servers?.total ?? 0, 'GameServer')}${matches.count > 0 ? `, with ${describeMatches(matches)},` : ''}`;
}

/** It comes once for each CRD, among other output, so it is at most 10 lines. */
export function crdMessage({ object, override }: Removal, games: Games, advice: string): Message<Step> {
  return {
    problem: [
      `CRD ${object.name} stays, since ${describeGames(games)} would go with Agones's CRDs.`,
      ...overrideMistake(ALLOW_DELETION, override),
    ],
    lead: "The same command may have removed Agones's controller. Matches go on without it, but no new one starts.",
    steps: [reapply(object, 'To restore it,'), say(advice)],
    override: {
      text: ['To delete it anyway, set the override and retry:'],
      actions: [setOverride(one(crds, object), ALLOW_DELETION)],
    },
    compact: true,
  };
}

export function hookMessage(
  { object, namespace = '' }: Removal,
  games: Games,
  { hosts, dependents }: UninstallFacts,
): Message<Step> {
  const { release } = object;
  const host = hosts.find(({ name }) => name === namespace);
  const undo: Step[] = release
    ? [
        {
          text: ['If you did not mean it, put the release back, or no upgrade will work. Then stop here:'],
          actions: [rollBack(release)],
        },
      ]
    : [];
  return {
    problem: [
      dependents
        ? `Uninstalling Agones now would take ${describeGames(games)} with it.`
        : `Agones is still releasing ${describeGames(games)} and Helm would remove its controller first.`,
      'Helm has deleted nothing. (If you are applying a rendered chart, render it with --no-hooks.)',
      ...(host ? overrideMistake(ALLOW_DELETION, overrideIn(host, ALLOW_DELETION)) : []),
    ],
    lead: dependents?.install.noController ? NO_CONTROLLER : 'Do this instead, in order.',
    shortcut: dependents && teardownOf(namespace, dependents.games),
    steps: [
      ...undo,
      ...(dependents
        ? emptyingSteps(host ?? { name: namespace, deleting: false }, dependents, WEBHOOK.namesWidth)
        : [say('Otherwise retry in a moment.')]),
    ],
    override: {
      text: ['To uninstall anyway, which ends every match, set the override and retry:'],
      actions: [setOverride(one(namespaces, { name: namespace }), ALLOW_DELETION)],
    },
  };
}
