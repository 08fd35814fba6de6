// Feeds one file, or standard input, to the tally.
import { readLine } from './line.js';
import type { Tally } from './tally.js';

/** The guard never writes a longer line. `readline` is not used, since it has no limit on a line's length. */
export const MAX_LINE = 4 * 1024 * 1024;

export async function addInput(tally: Tally, chunks: AsyncIterable<string>): Promise<void> {
  let [isEmpty, fromGuard] = [true, false];
  for await (const texts of linesIn(chunks)) {
    for (const text of texts.filter((each) => each.trim())) {
      const line = readLine(text);
      isEmpty = false;
      fromGuard ||= line.fromGuard;
      tally.add(line);
    }
  }
  if (!isEmpty && !fromGuard)
    throw new Error(
      "it holds no line of the guard's log. If it is compressed, in UTF-16 or a log service's export, convert it to plain lines first",
    );
}

/** Yields the lines of each chunk together, which is faster than one promise for each line. */
async function* linesIn(chunks: AsyncIterable<string>): AsyncGenerator<string[]> {
  let partial = '';
  for await (const chunk of chunks) {
    const [first = '', ...others] = chunk.split(/[\r\n]/);
    const lines = [partial + first, ...others];
    if (lines.some((line) => line.length > MAX_LINE))
      throw new Error(`it has a line of more than ${MAX_LINE / 2 ** 20} MiB, which the guard never writes`);
    partial = lines.pop() ?? '';
    yield lines;
  }
  yield [partial];
}
