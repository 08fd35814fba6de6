import { createReadStream } from 'node:fs';
import { messageOf } from '../errors.js';
import { EXIT } from '../names.js';
import { printable } from '../output/text.js';
import { addInput } from '../report/input.js';
import { Tally } from '../report/tally.js';
import { renderTally } from '../report/text.js';
import type { ReportSettings } from './connect.js';
import { paint, print, printJson } from './terminal.js';

export async function report(files: string[], output: ReportSettings['output']): Promise<number> {
  if (files.length === 0 && process.stdin.isTTY)
    throw new Error("name the guard's log files, or pipe `kubectl logs` into this");
  const tally = new Tally();
  for (const file of files.length > 0 ? files : ['-']) {
    const name = file === '-' ? 'standard input' : file;
    const input = file === '-' ? process.stdin : createReadStream(file);
    const before = tally.verdicts;
    await addInput(tally, input.setEncoding('utf8')).catch((error: unknown) => {
      throw new Error(`cannot read ${name}: ${messageOf(error)}`, { cause: error });
    });
    if (files.length > 1 && tally.verdicts === before) console.error(printable(`${name} holds no verdict.`));
  }
  const { verdicts, unchecked, lost, first, last } = tally;
  if (verdicts + lost === 0)
    throw new Error('the input holds no verdict of the guard, so it cannot tell whether enforcing is safe');

  const result = tally.result();
  const rows = tally.rows().map((row) => ({ ...row, verdict: undefined }));
  if (output === 'json')
    printJson({ result, verdicts, unchecked, lost, wouldMove: tally.wouldMove.size, first, last, rows });
  else print(renderTally(tally, paint));
  return result === 'safe' || result === 'too-short' ? EXIT.clear : EXIT.blocked;
}
