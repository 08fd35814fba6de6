import { createReadStream } from 'node:fs';
import { createInterface } from 'node:readline';
import { messageOf } from '../errors.js';
import { EXIT } from '../names.js';
import { printable } from '../output/text.js';
import { isDenial, Tally } from '../report/tally.js';
import { renderTally } from '../report/text.js';
import type { ReportSettings } from './connect.js';
import { paint, print, printJson } from './terminal.js';

export async function report(files: string[], output: ReportSettings['output']): Promise<number> {
  if (files.length === 0 && process.stdin.isTTY)
    throw new Error("name the guard's log files, or pipe `kubectl logs` into this");
  const tally = new Tally();
  for (const file of files.length > 0 ? files : ['-']) {
    const before = tally.verdicts;
    try {
      for await (const line of createInterface({
        input: file === '-' ? process.stdin : createReadStream(file),
      }))
        tally.add(line);
    } catch (error) {
      throw new Error(`cannot read ${file}: ${messageOf(error)}`, { cause: error });
    }
    if (files.length > 1 && tally.verdicts === before) console.error(printable(`${file} holds no verdict.`));
  }
  if (tally.verdicts === 0)
    throw new Error('the input holds no verdict of the guard, so it cannot tell whether enforcing is safe');
  if (tally.verdicts === tally.unchecked)
    throw new Error(
      'the guard could check none of these requests, so it cannot tell. Run: agones-guard doctor',
    );

  const rows = tally.rows();
  if (output === 'json') printJson({ rows: rows.map((row) => ({ ...row, writer: undefined })) });
  else print(renderTally(tally, paint));
  return rows.some(isDenial) ? EXIT.blocked : EXIT.clear;
}
