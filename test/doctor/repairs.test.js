// No finding may be added without a cluster test that follows its steps.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { DIAGNOSES } from '../../dist/doctor/index.js';
import { ROOT } from '../sandbox/processes.js';

const folder = path.join(ROOT, 'test', 'e2e');
const tested = readdirSync(folder, { recursive: true })
  .filter((file) => file.endsWith('.test.js'))
  .flatMap((file) => [
    ...readFileSync(path.join(folder, file), 'utf8').matchAll(/\bclears\(\s*t,\s*plane,\s*'([a-z-]+)'/g),
  ])
  .map(([, id]) => id);

t.same(
  DIAGNOSES.map(({ id }) => id).filter((id) => !tested.includes(id)),
  [],
  'every finding is given to `clears` in test/e2e',
);
