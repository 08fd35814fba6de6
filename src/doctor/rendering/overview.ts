// The few lines that `doctor` opens with.
import { isMatch } from '../../agones/servers/game-servers.js';
import { describeMatches } from '../../agones/games.js';
import { renderingIn } from '../../agones/install/installation.js';
import { attempt, isUnread } from '../../kubernetes/client/unread.js';
import { describeOwner } from '../../kubernetes/deploy-tools/ownership.js';
import type { Finding } from './findings.js';
import { counted } from '../../output/text.js';
import type { DoctorRun } from '../run.js';
import { fleetTable } from './fleet-table.js';
import { fleetServers } from '../evidence/fleet-servers.js';
import { guardOf, settingsOf } from '../evidence/guard.js';
import { deployerOf, agonesNamespaceOf, installOf, isActive } from '../evidence/install.js';

export async function overviewOf(run: DoctorRun, findings: Finding[]): Promise<string[]> {
  const line = async (subject: string, text: Promise<string>): Promise<string> => {
    const read = await attempt(text);
    return `${subject}: ${isUnread(read) ? `unknown (${read.message})` : read}.`;
  };
  const summary = await Promise.all([
    line('Agones', describeInstall(run)),
    line(run.scope ? `Games in ${run.scope}` : 'Games', describeGames(run)),
    line('Guard', describeGuard(run)),
  ]);
  const all = await attempt(fleetServers(run));
  if (isUnread(all)) return [`Fleets: unknown (${all.message}).`, ...summary];
  return [...(all.length > 0 ? [...fleetTable(all, findings), ''] : []), ...summary];
}

async function describeInstall(run: DoctorRun): Promise<string> {
  const install = await installOf(run);
  if (!(await isActive(run, agonesNamespaceOf(install))))
    return install.all.crds.length > 0 ? 'only its CRDs are left' : 'not installed';
  const { release, owner } = deployerOf(install);
  const how = owner
    ? `by ${describeOwner(owner)}`
    : release
      ? `as Helm release ${release.name}`
      : 'from YAML';
  return `${renderingIn(install)?.version ?? 'unknown version'}, in ${agonesNamespaceOf(install) ?? ''}, installed ${how}`;
}

async function describeGames(run: DoctorRun): Promise<string> {
  const [all, servers] = await Promise.all([run.fleets(), run.servers()]);
  const matches = describeMatches(servers.filter(isMatch).length);
  return `${counted(all.length, 'Fleet')}, ${counted(servers.length, 'GameServer')}, ${matches}`;
}

async function describeGuard(run: DoctorRun): Promise<string> {
  if (!(await guardOf(run))) return 'not installed';
  const settings = Object.entries((await settingsOf(run)) ?? {});
  return settings.map((pair) => pair.join(' ')).join(', ') || 'installed, but its modes are unknown';
}
