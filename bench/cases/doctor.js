import { text } from 'node:stream/consumers';
import { reportReplicas } from '../../test/sandbox/agones/stand-in.js';
import { DEPLOYMENT } from '../../test/sandbox/guard.js';
import { start } from '../../test/sandbox/processes.js';
import { scaled } from '../options.js';
import { peakUntilExit } from '../usage.js';

const ROUNDS = scaled(4, 1);

/** Gives each round's milliseconds, and its peak memory in MiB. */
export async function measureDoctor({ large: { plane, api } }) {
  await reportReplicas(api, DEPLOYMENT);
  const result = { ms: [], peak: [] };
  while (result.ms.length < ROUNDS) {
    const began = performance.now();
    const child = start('agones-guard', ['doctor', '--output', 'json'], { env: plane.env });
    const [stdout, stderr, peak] = await Promise.all([
      text(child.stdout),
      text(child.stderr),
      peakUntilExit(child),
    ]);
    result.ms.push(performance.now() - began);
    result.peak.push(peak);
    if (!stdout) throw new Error(`doctor said: ${stderr}`);
    // A check that was skipped would make it look quick.
    const { skipped = [] } = JSON.parse(stdout);
    if (skipped.length > 0) throw new Error(`doctor skipped ${JSON.stringify(skipped)}`);
  }
  return result;
}
