import { readFileSync } from 'node:fs';
import path from 'node:path';
import { ROOT } from '../sandbox/processes.js';

/** The shell blocks of a page of the docs. */
export const blocksIn = (page) =>
  [...readFileSync(path.join(ROOT, page), 'utf8').matchAll(/```sh\n([^]*?)```/g)].map(([, block]) =>
    block.trim(),
  );
