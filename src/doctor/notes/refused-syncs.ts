// Argo CD stops a sync at a denial, after it may have deleted other games. Only the guard's Event shows that.
import { groupBy } from '../../collections.js';
import { isArgoCd } from '../../kubernetes/deploy-tools/argo-cd.js';
import { latestFirst } from '../../kubernetes/kinds/warnings.js';
import { clip } from '../../output/text.js';
import { incidents, pathOf } from '../evidence/events.js';
import { isOlderThan } from '../evidence/fleet-servers.js';
import { ageOf } from '../rendering/findings.js';
import type { DoctorRun } from '../run.js';

/** Argo CD gives up after a few retries, and the games stay offline. So this is as long as Events are usually kept. */
const SHOWN_MS = 3_600_000;

export async function noteRefusedSyncs(run: DoctorRun): Promise<void> {
  const denials = (await run.inScope(incidents))
    .filter(({ reason }) => reason === 'DeletionDenied' || reason === 'CreationDenied')
    .filter(({ deniedUser = '', at }) => isArgoCd(deniedUser) && !isOlderThan(SHOWN_MS, Date.parse(at)));
  for (const [path, [{ kind, at, message }]] of groupBy(denials.sort(latestFirst), pathOf))
    run.note(
      `The guard refused a sync of Argo CD ${ageOf(Date.parse(at))} ago, at ${kind} ${path}. ` +
        `If no sync has succeeded since, other games of that Application may be offline. The Event says: ${clip(message, 1024)}`,
      'refused-sync',
    );
}
