// What `teardown` says before it asks, and once it has ended.
import { describeFleets, describeLoss, describeMatches, hasGames, type Games } from '../agones/games.js';
import { describeClaims } from '../agones/install/namespace-claims.js';
import type { ClusterChoice } from '../output/command.js';
import { renderStep, stepAsJson, type RenderOptions, type Step } from '../output/message.js';
import { counted, printable } from '../output/text.js';
import { actionsOf } from '../plan/plan.js';
import type { Agreement } from './carry-out.js';
import type { Losses, Scope } from './read.js';

export interface Summary {
  result: 'gone' | 'absent' | 'stopped';
  reason: string;
  changes?: number;
  matchesEnded?: number;
  undo?: Step[];
  notes?: string[];
}

export function describeScope(
  { namespace, fleet, keepNamespace }: Scope,
  { context }: ClusterChoice,
  games?: Games,
): string {
  const contents =
    games && !games.namespace
      ? 'the games of every namespace, and Agones from '
      : 'the games, and any Agones, in ';
  const what = fleet
    ? `Fleet ${namespace}/${fleet}`
    : `${keepNamespace ? contents : ''}namespace ${namespace}`;
  return context ? `${what} in context ${context}` : what;
}

const describePlayers = (count: number): string => `the players on ${counted(count, 'Ready server')}`;

export const questionFor = ({ busyServers }: Losses): string =>
  busyServers > 0 ? `Go on, and disconnect ${describePlayers(busyServers)}?` : 'Go on?';

export function describeAgreement(
  agreement: Agreement,
  what: string,
  { busyServers, claims }: Losses,
): string {
  const { plan, snapshot, endMatches } = agreement;
  const { games, forbidden } = snapshot;
  const players = busyServers > 0 ? `It disconnects ${describePlayers(busyServers)}. ` : '';
  const ending = games.noController
    ? `With no controller nothing drains, so it ends ${describeLoss(games)}.`
    : 'It ends the matches that outlast the timeout.';
  const lines = actionsOf(plan).flatMap(({ description }) => description);
  const unknown = games.fleet
    ? "whether Agones's controller runs"
    : 'whether anything outside the namespace depends on it';
  return [
    `This removes ${what}. ${players}${endMatches ? ending : 'It ends no match.'}`,
    ...(hasGames(games) ? [describeNumbers(games)] : []),
    ...describeClaims(claims),
    ...lines.map((line, index) => `  ${index + 1}. ${line}`),
    ...(forbidden ? [`It cannot tell ${unknown}: ${forbidden.message}.`] : []),
  ]
    .map(printable)
    .join('\n');
}

function describeNumbers(games: Games): string {
  const { namespace, fleet, fleets, matches, noController } = games;
  const who = !namespace ? 'Every game in the cluster goes' : fleet ? 'The Fleet goes' : 'Its games go';
  const which = fleet || fleets.total === 0 ? '' : `: ${describeFleets(games, 200)}`;
  const wait =
    matches > 0 ? `It will wait for ${describeMatches(matches)} to end.` : 'No match is in progress now.';
  return `${who} offline${which}.${noController ? '' : ` ${wait}`}`;
}

export function renderSummary(
  { reason, matchesEnded = 0, notes = [], undo = [] }: Summary,
  options: RenderOptions,
): string {
  const ended = matchesEnded > 0 ? [`Ended ${describeMatches(matchesEnded)}.`] : [];
  return [
    ...[reason, ...ended, ...notes].map(printable),
    ...undo.flatMap((step) => renderStep(step, '', options)),
  ].join('\n');
}

export function summaryAsJson(summary: Summary, { namespace, fleet }: Scope, target: ClusterChoice): object {
  const { result, reason, changes = 0, matchesEnded = 0, notes = [] } = summary;
  const undo = summary.undo?.map((step) => stepAsJson(step, target)) ?? [];
  return { namespace, fleet, context: target.context, result, reason, changes, matchesEnded, undo, notes };
}
