// Holds the source to docs/architecture.md.
import { readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { RULES } from '../dist/rules/index.js';
import { ROOT } from './sandbox/processes.js';

const page = readFileSync(path.join(ROOT, 'docs/architecture.md'), 'utf8');
/** From the highest to the lowest. Files at the top of src/, other than cli.ts, lie below them all. */
const FOLDERS = ['cli.ts', ...page.match(/(?<=^\| `)\w+(?=\/`)/gm)];

const sources = new Map(
  readdirSync(path.join(ROOT, 'src'), { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => [file, readFileSync(path.join(ROOT, 'src', file), 'utf8')]),
);
const importsOf = (file) =>
  [...sources.get(file).matchAll(/(?:from |import\()'(\.[^']*)\.js'/g)].map(([, target]) =>
    path.join(path.dirname(file), `${target}.ts`),
  );
const rankOf = (file) =>
  FOLDERS.includes(file.split('/')[0]) ? FOLDERS.indexOf(file.split('/')[0]) : FOLDERS.length;
const imports = [...sources.keys()].flatMap((file) => importsOf(file).map((target) => [file, target]));

t.test('every folder is in the table, and imports only from those below it', async (t) => {
  t.same(
    [...sources.keys()].filter((file) => file.includes('/') && rankOf(file) === FOLDERS.length),
    [],
  );
  t.same(
    imports.filter(([file, target]) => rankOf(target) < rankOf(file)),
    [],
  );
});

t.test("a rule's name is one word, so that its flag and its chart value are named alike", async (t) => {
  t.same(
    RULES.filter(({ name }) => !/^[a-z]+$/.test(name)),
    [],
  );
});

t.test('there is no import cycle', async (t) => {
  const left = new Set(sources.keys());
  for (let size; size !== left.size;) {
    size = left.size;
    for (const file of left) if (!importsOf(file).some((target) => left.has(target))) left.delete(file);
  }
  t.same([...left], []);
});

t.test("webhook/ imports no rule's folder, nor the list", async (t) => {
  const aRule = new RegExp(`^rules/(index|${RULES.map(({ name }) => `${name}/`).join('|')})`);
  t.same(
    imports.filter(([file, target]) => file.startsWith('webhook/') && aRule.test(target)),
    [],
  );
});
