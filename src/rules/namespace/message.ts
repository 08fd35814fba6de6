import type { Dependents } from '../../agones/dependents.js';
import { describeMatches, matchesIn } from '../../agones/games.js';
import { overrideIn } from '../../cluster/metadata.js';
import { namespaces, type Namespace } from '../../kubernetes/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import type { Message } from '../../output/message.js';
import { clip, counted, fitted, listed, someOf, unique } from '../../output/text.js';
import { one, remove, setOverride, type Step } from '../../plan/action.js';
import { NO_CONTROLLER } from '../../plan/games.js';
import { namespaceSteps, teardownOf, type Audience } from '../../plan/namespace.js';
import { overrideMistake } from '../override.js';
import { blockersIn, seemToBeLeaving } from './blockers.js';
import type { BrokenCaller, NamespaceFacts } from './facts.js';
import { isWhenIdle, WHEN_IDLE } from './when-idle.js';

export function blockedMessage(
  namespace: Namespace,
  facts: NamespaceFacts,
  dependents: Dependents,
  audience: Audience,
): Message<Step> {
  const { install, servers } = facts;
  const blockers = blockersIn(facts);
  const [failure] = [...facts.failures, ...dependents.gaps];
  const leaving = blockers.some(({ kind }) => kind === 'GameServer') && seemToBeLeaving(facts);
  // Uninstalling Agones removes the callers too.
  const broken = install.isOnlyInstall ? [] : describeCallers(facts.callers);
  return {
    problem: [
      `Namespace ${namespace.name} ${install.hostsAgones ? 'hosts Agones' : 'holds Agones GameServers'}.`,
      `Deleting it now would ${listed(consequences(dependents))}.`,
      '',
      'Still depending on it:',
      ...blockers.map(
        ({ kind, count, names }) =>
          `  - ${counted(count, kind)}: ${fitted(names, audience.namesWidth, count)}`,
      ),
      ...(leaving ? ['The GameServers that were checked are already being deleted: retry in a moment.'] : []),
      ...(broken.length > 0 ? [`Once it is gone, ${listed(broken)}.`] : []),
      ...(typeof facts.idle === 'string'
        ? [`Its override "${WHEN_IDLE}" does not apply: ${clip(facts.idle, 160)}.`]
        : []),
      ...mistakeIn(namespace),
      ...(failure ? [`This may be incomplete: ${clip(failure, 160)}.`] : []),
    ],
    lead: install.noController && servers?.total ? NO_CONTROLLER : 'Do this instead, in order.',
    shortcut: teardownOf(namespace.name, dependents.games),
    steps: namespaceSteps(namespace, dependents, audience),
    override: overrideStep(namespace),
  };
}

function consequences({ install, games }: Dependents): string[] {
  const matches = matchesIn(games);
  const hasServers = (games.servers?.total ?? 0) > 0;
  const effects: string[] = [];

  if (install.isOnlyInstall) {
    if (matches.count > 0) effects.push(`abandon ${describeMatches(matches)}`);
    else effects.push(hasServers ? 'strand every GameServer' : "leave Agones's CRDs with no controller");
  } else if (hasServers) {
    if (matches.count > 0) effects.push(`end ${describeMatches(matches)} in progress`);
    else effects.push(matches.inDoubt ? 'end any match in progress' : 'shut its GameServers down');
  }
  if (install.webhooks.length > 0) effects.push('break Fleet writes');
  if (install.apiServices.length > 0) effects.push('leave every deleted namespace stuck in Terminating');
  else if (hasServers && install.noController) effects.push('leave namespaces stuck in Terminating');
  return effects.length > 0
    ? effects
    : ["cut Agones's CRDs off from their Helm release or conversion webhook"];
}

/** One line for each kind of caller. */
export function describeCallers(callers: BrokenCaller[]): string[] {
  return unique(callers.map(({ kind }) => kind)).map((kind) => {
    const same = callers.filter((caller) => caller.kind === kind);
    const who = same.map(({ namespace, name }) => clip(`${namespace}/${name}`, 42));
    return `${kind} ${someOf(who, 1)} will lose Service ${same[0]?.calls[0]?.name ?? ''}`;
  });
}

/** For `--on-error deny`. */
export function uncheckedMessage(namespace: Namespace, failures: string[]): Message<Step> {
  return {
    problem: [
      `Namespace ${namespace.name} could not be checked, and this guard is set to refuse what it cannot check.`,
      ...failures.map((failure) => `  - ${clip(failure, 160)}`),
      ...mistakeIn(namespace),
    ],
    lead: 'This may pass by itself. `agones-guard doctor` looks for a lasting cause.',
    steps: [{ text: ['Try again:'], actions: remove(one(namespaces, namespace)) }],
    override: overrideStep(namespace),
  };
}

const mistakeIn = (namespace: Namespace): string[] =>
  isWhenIdle(namespace) ? [] : overrideMistake(ALLOW_DELETION, overrideIn(namespace, ALLOW_DELETION));

const overrideStep = (namespace: Namespace): Step => ({
  text: ['To delete it anyway, set the override and retry:'],
  actions: [setOverride(one(namespaces, namespace), ALLOW_DELETION)],
});
