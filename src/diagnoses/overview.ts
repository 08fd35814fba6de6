// The few lines that `doctor` opens with. Whatever cannot be read is left out; the checks say why.
import { describeMatches } from '../agones/games.js';
import { readMatches } from '../agones/matches.js';
import { describeOwner } from '../deployers/ownership.js';
import { counted } from '../output/text.js';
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
  const [all, servers, found] = await Promise.all([
    run.inScope(fleetHistories),
    run.someServers(),
    readMatches(run.live, run.deadline, run.scope),
  ]);
  const matches = describeMatches(found.length);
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
