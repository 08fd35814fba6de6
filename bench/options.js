// The flags that the benchmarks and the soak share.
import { parseArgs } from 'node:util';

export function refuse(message) {
  console.error(message);
  process.exit(2);
}

function parse() {
  try {
    const [flag, text] = [{ type: 'boolean' }, { type: 'string' }];
    return parseArgs({ options: { write: flag, quick: flag, only: text, minutes: text } }).values;
  } catch (error) {
    return refuse(
      `${error.message}\nThe flags are --write and --quick, the benchmark's --only <case,case> and the soak's --minutes <number>.`,
    );
  }
}

export const options = parse();
if (options.write && (options.quick || options.only !== undefined))
  refuse('--write publishes a whole run at full size, so it cannot go with --quick or --only.');

/** --quick only shows that the cases work, so its sizes and times are tiny. */
export const scaled = (full, quick) => (options.quick ? quick : full);
