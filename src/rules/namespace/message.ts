import { unique } from '../../collections.js';
import type { Inventory } from '../../agones/install/dependents.js';
import { describeLoss } from '../../agones/games.js';
import { isUnread, type Read } from '../../kubernetes/client/unread.js';
import { one } from '../../plan/kubectl/target.js';
import { isWhenIdle, namespaces, WHEN_IDLE, type Namespace } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import type { Message } from '../../output/message.js';
import { clip, counted, fitted, listed, someOf } from '../../output/text.js';
import { withSteps } from '../../plan/instead.js';
import { overrideMistake, overrideStep } from '../override.js';
import { blockersIn, describeBlockers, listedServersAreLeaving } from './blockers.js';
import type { BrokenCaller, NamespaceFacts } from './facts.js';

const MAX_LINES = { agones: 24, games: 18 };

export function blockedMessage(
  namespace: Namespace,
  facts: NamespaceFacts,
  inventory: Read<Inventory>,
  byUser: boolean,
): Message {
  const { install, idle } = facts;
  const blockers = blockersIn(facts);
  const servers = blockers.find(({ kind }) => kind === 'GameServer')?.count ?? 0;
  const leaving = servers > 0 && listedServersAreLeaving(facts);
  // Uninstalling Agones removes the callers too.
  const broken = install.isOnlyInstall ? [] : describeCallers(facts.callers);
  const [failure] = isUnread(install.all.controllers) || install.hostsAgones ? [] : install.unread;
  const holds = install.hostsAgones ? 'hosts Agones' : `holds ${counted(servers, 'Agones GameServer')}`;
  const names = blockers.map(
    ({ kind, count, names }) => `  - ${counted(count, kind)}: ${fitted(names, Infinity, count)}`,
  );
  const problem = [
    `Namespace ${namespace.name} ${holds}.`,
    `Deleting it now would ${listed(consequences(facts, servers > 0, inventory))}.`,
    ...(byUser ? ['Still depending on it:', ...names] : []),
    ...(!byUser && install.hostsAgones ? [`Still depending on it: ${describeBlockers(blockers)}.`] : []),
    ...(leaving ? ['The GameServers that were checked are already being deleted: retry in a moment.'] : []),
    ...(broken.length > 0 ? [`Once it is gone, ${listed(broken)}.`] : []),
    ...(typeof idle === 'string' ? [`Its override "${WHEN_IDLE}" does not apply: ${clip(idle, 160)}.`] : []),
    ...mistakeIn(namespace),
    ...(failure ? [`This may be incomplete: ${clip(failure.message, 160)}.`] : []),
  ];
  const maxLines = install.hostsAgones ? MAX_LINES.agones : MAX_LINES.games;
  const override = overrideStep('delete it', 'with no regard for matches', one(namespaces, namespace));
  return withSteps({ problem, override, maxLines }, namespace, inventory, { byUser });
}

function consequences(
  { install }: NamespaceFacts,
  hasServers: boolean,
  inventory: Read<Inventory>,
): string[] {
  const games = isUnread(inventory) ? undefined : inventory.games;
  const loss = games?.matches ? describeLoss(games) : undefined;
  const effects: string[] = [];

  if (install.isOnlyInstall) {
    if (loss) effects.push(`abandon ${loss}`);
    else effects.push(hasServers ? 'strand every GameServer' : "leave Agones's CRDs with no controller");
  } else if (hasServers) {
    if (loss) effects.push(`end ${loss} in progress`);
    else
      effects.push(games?.isEstimate === false ? 'shut its GameServers down' : 'end any match in progress');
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

const mistakeIn = (namespace: Namespace): string[] =>
  isWhenIdle(namespace) ? [] : overrideMistake(ALLOW_DELETION, namespace.override);
