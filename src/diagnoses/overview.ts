// The few lines that `doctor` opens with. Whatever cannot be read is left out; the checks say why.
import { describeMatches, matchesIn } from '../agones/games.js';
import { unlessForbidden } from '../cluster/call.js';
import { wholePage } from '../cluster/kind.js';
import { counted } from '../output/text.js';
import { describeOwner } from '../plan/owners.js';
import type { DoctorRun } from './diagnosis.js';
import { fleetHistories } from './fleets.js';
import { guardOf, settingsOf } from './guard.js';
import { installOf } from './install.js';

export async function overviewOf(run: DoctorRun): Promise<string[]> {
  const lines = await Promise.all(
    [describeInstall, describeGames, describeGuard].map((describe) => describe(run).catch(() => undefined)),
  );
  return lines.filter((line) => line !== undefined);
}

async function describeInstall(run: DoctorRun): Promise<string> {
  const { version, namespace, release, owner, crds, alive } = await installOf(run);
  if (!alive) return crds.length > 0 ? 'Agones: only its CRDs are left.' : 'Agones: not installed.';
  const how = owner
    ? `by ${describeOwner(owner)}`
    : release
      ? `as Helm release ${release.name}`
      : 'from YAML';
  return `Agones: ${version ?? 'unknown version'}, in ${namespace ?? ''}, installed ${how}.`;
}

async function describeGames(run: DoctorRun): Promise<string> {
  const [all, servers, installs] = await Promise.all([
    run.inScope(fleetHistories),
    run.someServers(),
    unlessForbidden(run.controllers()),
  ]);
  const noController = installs?.every(({ running }) => !running) ?? false;
  const matches = describeMatches(
    matchesIn({ servers, fleets: wholePage(all), hasSets: false, noController }),
  );
  return `Games${run.scope ? ` in ${run.scope}` : ''}: ${counted(all.length, 'Fleet')}, ${counted(servers.total, 'GameServer')}, ${matches}.`;
}

async function describeGuard(run: DoctorRun): Promise<string | undefined> {
  if (!(await guardOf(run))) return 'Guard: not installed.';
  const settings = await settingsOf(run);
  return (
    settings &&
    `Guard: ${Object.entries(settings)
      .map((pair) => pair.join(' '))
      .join(', ')}.`
  );
}
