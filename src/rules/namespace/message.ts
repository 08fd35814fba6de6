import { gapsIn, unreadIn, type Inventory } from '../../agones/install/dependents.js';
import { describeMatches, hasMatches } from '../../agones/games.js';
import { overrideIn } from '../../kubernetes/client/metadata.js';
import { atLeast, isUnread, type Read, type Unread } from '../../kubernetes/client/unread.js';
import { remove, setOverride } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { namespaces, type Namespace } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import type { Message, Step } from '../../output/message.js';
import { clip, counted, fitted, listed, someOf, unique } from '../../output/text.js';
import { NO_CONTROLLER } from '../../plan/drain.js';
import { hasOnlyNamespaceRights, namespacePlan, ownGamesPlan } from '../../plan/namespace.js';
import { NAMES_WIDTH } from '../../plan/owners.js';
import { shortcutFor, stepsOf } from '../../plan/plan.js';
import { overrideMistake } from '../override.js';
import { blockersIn, seemToBeLeaving } from './blockers.js';
import type { BrokenCaller, NamespaceFacts } from './facts.js';
import { isWhenIdle, WHEN_IDLE } from './when-idle.js';

export function blockedMessage(
  namespace: Namespace,
  facts: NamespaceFacts,
  inventory: Inventory,
  byUser: boolean,
): Message {
  const { install, servers } = facts;
  const blockers = blockersIn(facts);
  const [failure] = [...unreadIn(facts), ...gapsIn(inventory), ...facts.callers.filter(isUnread)];
  const namesWidth = byUser ? Infinity : NAMES_WIDTH;
  const onlyGames = byUser && hasOnlyNamespaceRights(facts);
  const plan = onlyGames
    ? ownGamesPlan(namespace, inventory.games)
    : namespacePlan(namespace, inventory, { namesWidth });
  const leaving = blockers.some(({ kind }) => kind === 'GameServer') && seemToBeLeaving(facts);
  // Uninstalling Agones removes the callers too.
  const broken = install.isOnlyInstall
    ? []
    : describeCallers(facts.callers.filter((each) => !isUnread(each)));
  return {
    problem: [
      `Namespace ${namespace.name} ${install.hostsAgones ? 'hosts Agones' : 'holds Agones GameServers'}.`,
      `Deleting it now would ${listed(consequences(inventory))}.`,
      '',
      'Still depending on it:',
      ...blockers.map(
        ({ kind, count, names }) => `  - ${counted(count, kind)}: ${fitted(names, namesWidth, count)}`,
      ),
      ...(leaving ? ['The GameServers that were checked are already being deleted: retry in a moment.'] : []),
      ...(broken.length > 0 ? [`Once it is gone, ${listed(broken)}.`] : []),
      ...(typeof facts.idle === 'string'
        ? [`Its override "${WHEN_IDLE}" does not apply: ${clip(facts.idle, 160)}.`]
        : []),
      ...mistakeIn(namespace),
      ...(failure ? [`This may be incomplete: ${clip(failure.message, 160)}.`] : []),
    ],
    lead: install.noController && atLeast(servers) > 0 ? NO_CONTROLLER : 'Do this instead, in order.',
    shortcut: shortcutFor(plan, inventory.games, namespace.name, ...(onlyGames ? ['--keep-namespace'] : [])),
    steps: stepsOf(plan),
    override: overrideStep(namespace),
  };
}

function consequences({ install, games: { matches, servers } }: Inventory): string[] {
  const hasServers = atLeast(servers) > 0;
  const effects: string[] = [];

  if (install.isOnlyInstall) {
    if (hasMatches(matches)) effects.push(`abandon ${describeMatches(matches)}`);
    else effects.push(hasServers ? 'strand every GameServer' : "leave Agones's CRDs with no controller");
  } else if (hasServers) {
    if (hasMatches(matches)) effects.push(`end ${describeMatches(matches)} in progress`);
    else effects.push(isUnread(matches) ? 'end any match in progress' : 'shut its GameServers down');
  }
  if (install.webhooks.length > 0) effects.push('break Fleet writes');
  if (install.apiServices.length > 0) effects.push('leave every deleted namespace stuck in Terminating');
  else if (hasServers && install.noController) effects.push('leave namespaces stuck in Terminating');
  return effects.length > 0
    ? effects
    : ["cut Agones's CRDs off from their Helm release or conversion webhook"];
}

/** One line for each kind of caller. */
export function describeCallers(reads: Read<BrokenCaller>[]): string[] {
  const callers = reads.filter((each): each is BrokenCaller => !isUnread(each));
  const unread = reads.filter(isUnread).map(({ message }) => `what else calls it is unknown: ${message}`);
  return unique(callers.map(({ kind }) => kind))
    .map((kind) => {
      const same = callers.filter((caller) => caller.kind === kind);
      const who = same.map(({ namespace, name }) => clip(`${namespace}/${name}`, 42));
      return `${kind} ${someOf(who, 1)} will lose Service ${same[0]?.calls[0]?.name ?? ''}`;
    })
    .concat(unread);
}

/** For `--strict`. */
export function uncheckedMessage(namespace: Namespace, failures: Unread[]): Message {
  return {
    problem: [
      `Namespace ${namespace.name} could not be checked, and this guard is set to refuse what it cannot check.`,
      ...failures.map(({ message }) => `  - ${clip(message, 160)}`),
      ...mistakeIn(namespace),
    ],
    lead: 'This may pass by itself. `agones-guard doctor` looks for a lasting cause.',
    steps: [{ text: ['Try again:'], commands: remove(one(namespaces, namespace)) }],
    override: overrideStep(namespace),
  };
}

const mistakeIn = (namespace: Namespace): string[] =>
  isWhenIdle(namespace) ? [] : overrideMistake(ALLOW_DELETION, overrideIn(namespace, ALLOW_DELETION));

const overrideStep = (namespace: Namespace): Step => ({
  text: ['To delete it anyway, set the override and retry:'],
  commands: [setOverride(one(namespaces, namespace), ALLOW_DELETION)],
});
