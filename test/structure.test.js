// Holds the source to docs/architecture.md, and every folder to a size that can be taken in at a glance.
import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { RULES } from '../dist/rules/index.js';
import { ROOT } from './sandbox/processes.js';

const MAX_FILES = 14;
/** From the highest to the lowest. Files at the top of src/, other than cli.ts, lie below them all. */
const LAYERS = [
  ['cli.ts', 'commands/'],
  ['webhook/', 'doctor/', 'report/'],
  ['rules/', 'teardown/'],
  ['plan/'],
  ['agones/'],
  ['kubernetes/'],
  ['output/'],
];

const sources = new Map(
  readdirSync(path.join(ROOT, 'src'), { recursive: true })
    .filter((file) => file.endsWith('.ts'))
    .map((file) => [file, readFileSync(path.join(ROOT, 'src', file), 'utf8')]),
);
const importsOf = (file) =>
  [...sources.get(file).matchAll(/(?:from |import\()'(\.[^']*)\.js'/g)].map(([, target]) =>
    path.join(path.dirname(file), `${target}.ts`),
  );
const imports = [...sources.keys()].flatMap((file) => importsOf(file).map((target) => [file, target]));
const partOf = (file) => LAYERS.flat().find((part) => file.startsWith(part));
const rankOf = (file) =>
  partOf(file) ? LAYERS.findIndex((layer) => layer.includes(partOf(file))) : LAYERS.length;

t.test('docs/architecture.md shows these layers', async (t) => {
  const [, layout] = /```text\n([^]*?)\n```/.exec(
    readFileSync(path.join(ROOT, 'docs/architecture.md'), 'utf8'),
  );
  t.same(
    layout.split('\n').map((line) => line.match(/cli\.ts|\w+\//g)),
    LAYERS,
  );
});

t.test('every folder is in a layer, and imports only from the layers below it', async (t) => {
  t.same(
    [...sources.keys()].filter((file) => file.includes('/') && !partOf(file)),
    [],
  );
  const leaving = imports.filter(
    ([file, target]) => partOf(file) !== partOf(target) && !(file === 'cli.ts' && rankOf(target) === 0),
  );
  t.same(
    leaving.filter(([file, target]) => rankOf(target) <= rankOf(file)),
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

const importsFrom = (folder, pattern) =>
  imports.filter(([file, target]) => file.startsWith(folder) && pattern.test(target));

t.test("webhook/ imports no rule's folder, nor the list", async (t) => {
  t.same(importsFrom('webhook/', /^rules\/(index\.ts|[^/]+\/)/), []);
});

t.test("doctor/ imports nothing from inside a rule's folder", async (t) => {
  t.same(importsFrom('doctor/', /^rules\/[^/]+\//), []);
});

const skip = !existsSync(path.join(ROOT, '.git')) && 'needs a clone';

t.test(`no folder has more than ${MAX_FILES} files`, { skip }, async (t) => {
  const tracked = execFileSync('git', ['ls-files'], { cwd: ROOT, encoding: 'utf8' }).trim().split('\n');
  const folders = tracked.map((file) => path.dirname(file));
  const sizes = [...new Set(folders)].map((name) => [name, folders.filter((each) => each === name).length]);
  t.same(
    sizes.filter(([, size]) => size > MAX_FILES),
    [],
  );
});
