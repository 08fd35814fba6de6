// The step after a deploy: waits until a Fleet's current template has shown that it works.
import { describeMatches } from '../agones/games.js';
import { findingAsJson, renderFindings } from '../doctor/rendering/findings.js';
import { waitForFleet, type Outcome } from '../doctor/serving/wait-for-fleet.js';
import { EXIT } from '../names.js';
import { guard, inNamespace } from '../output/command.js';
import { renderStep } from '../output/message.js';
import { printable } from '../output/text.js';
import { connect, type ReportSettings } from './connect.js';
import { paint, print, printJson, showProgress } from './terminal.js';

export interface WaitSettings extends ReportSettings {
  namespace?: string;
  /** In milliseconds. */
  timeout: number;
}

export async function wait(fleet: string, settings: WaitSettings): Promise<number> {
  const { api, target, ...connection } = await connect(settings);
  const namespace = settings.namespace ?? connection.namespace;
  const onProgress = (text: string): void => showProgress(printable(text));
  const waiting = waitForFleet(api, { namespace, fleet, timeoutMs: settings.timeout, onProgress });
  const outcome = await waiting.finally(() => showProgress(''));
  if (!outcome)
    throw new Error(
      `there is no Fleet ${namespace}/${fleet}${target.context ? ` in context ${target.context}` : ''}`,
    );

  const { result, progress, findings } = outcome;
  const { ready, wanted, oldMatches } = progress;
  const succeeded = result === 'ready' || result === 'parked';
  const reason = describe(`Fleet ${namespace}/${fleet}`, outcome);
  if (settings.output === 'json') {
    const causes = findings.map((finding) => findingAsJson(finding, target));
    printJson({ namespace, fleet, result, reason, ready, wanted, oldMatches, findings: causes });
  } else {
    print(paint(succeeded ? 'green' : 'red', printable(reason)));
    for (const lines of renderFindings(findings, { target, paint })) print(`\n${lines.join('\n')}`);
    if (result === 'timeout' && findings.length === 0) {
      const text = ['To look for a cause outside its namespace too, run:'];
      const commands = [guard('doctor', ...inNamespace(namespace), '--fleet', fleet)];
      print(renderStep({ text, commands }, '', { target, paint }).join('\n'));
    }
  }
  return succeeded ? EXIT.clear : EXIT.blocked;
}

function describe(fleet: string, { result, progress: { text, oldMatches } }: Outcome): string {
  if (result === 'deleted') return `${fleet} has been deleted.`;
  if (result === 'failed') return `${fleet} will not become ready without a repair.`;
  if (result === 'timeout') return `The time is up. ${fleet} is still waiting for ${text}.`;
  const older =
    oldMatches > 0
      ? `Older builds still run ${describeMatches(oldMatches)}.`
      : 'No match runs on an older build.';
  return `${fleet} is ${result}: ${text}. ${older}`;
}
