// The table that `doctor` opens with.
import { groupBy } from '../../collections.js';
import { isMatch } from '../../agones/servers/game-servers.js';
import type { Finding } from './findings.js';
import { clip, counted } from '../../output/text.js';
import { limitsOf } from '../evidence/limits.js';
import { isReady, isUnready, objectOf, oldestMatch, type FleetServers } from '../evidence/fleet-servers.js';

const MAX_ROWS = 12;
const HEADINGS = ['FLEET', 'READY', 'ALLOCATED', 'STARTING', 'CEILING', 'OLDEST MATCH'];

/** The worst first: by their findings, and then by the share of their servers that players can still get. */
export function fleetTable(all: FleetServers[], findings: Finding[]): string[] {
  const byObject = groupBy(findings, ({ object }) => object);
  const ranked = all.map((each) => {
    const own = byObject.get(objectOf('Fleet', each.fleet)) ?? [];
    const trouble = own.some(({ severity }) => severity === 'error') ? 2 : Math.min(own.length, 1);
    const wanted = Math.max(each.fleet.replicas, each.servers.length);
    return { each, trouble, spare: wanted > 0 ? each.servers.filter(isReady).length / wanted : 2 };
  });
  ranked.sort((a, b) => b.trouble - a.trouble || a.spare - b.spare);
  const rows = [HEADINGS, ...ranked.slice(0, MAX_ROWS).map(({ each }) => rowOf(each))];
  const widths = HEADINGS.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const more = all.length - MAX_ROWS;
  return [
    ...rows.map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] ?? 0))
        .join('   ')
        .trimEnd(),
    ),
    ...(more > 0 ? [`and ${counted(more, 'more Fleet')}. To look at one, add --fleet with its name.`] : []),
  ];
}

function rowOf({ fleet, servers, autoscalers: [autoscaler] }: FleetServers): string[] {
  const matches = servers.filter(isMatch);
  const limits = autoscaler && limitsOf(autoscaler);
  return [
    `${fleet.namespace}/${fleet.name}`,
    ...[servers.filter(isReady), matches, servers.filter(isUnready)].map(({ length }) => String(length)),
    limits ? `${limits.ceiling}${limits.capacity ? ` ${clip(limits.capacity.key, 20)}` : ''}` : '-',
    matches.length > 0 ? oldestMatch(matches) : '-',
  ];
}
