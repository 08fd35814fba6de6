// Holds the docs to the product.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import t from 'tap';
import { DIAGNOSES } from '../dist/diagnoses/index.js';
import { LIMITS } from '../dist/server/limits.js';
import * as make from './sandbox/objects.js';
import { must, ROOT } from './sandbox/processes.js';
import { CLI } from './sandbox/replica.js';
import { admit, controller, IN_FLEET } from './support/fake-cluster.js';
import { offlineGuard } from './support/offline-guard.js';
import { deletion } from './support/reviews.js';

const read = (file) => readFileSync(path.join(ROOT, file), 'utf8');
const section = (file, heading) =>
  read(file)
    .split(/^## /m)
    .find((text) => text.startsWith(heading));
/** The first two cells of each table row that starts with code. */
const rows = (text) =>
  [...text.matchAll(/^\| `([^`]+)` +\| (.*?) *\|/gm)].map(([, name, second]) => [name, second]);
const namesIn = (text) => rows(text).map(([name]) => name);

t.test('the flags, and their defaults, are those of --help', async (t) => {
  const help = (await must(process.execPath, [CLI, 'serve', '--help']))
    .split(/^ {2}(?=-)/m)
    .filter((text) => text.startsWith('--'));
  const documented = rows(section('docs/configuration.md', 'Flags'));
  t.same(
    documented.map(([flag]) => flag),
    help.map((text) => text.split(' ')[0]),
  );
  help.forEach((text, index) => {
    const [, value] = /default:\s+"?([\w-]+)"?,\s+env:/.exec(text) ?? [];
    if (value) t.equal(documented[index][1], `\`${value}\``);
  });
});

t.test('the values, and their defaults, are those of the schema and values.yaml', async (t) => {
  const { properties } = JSON.parse(read('manifests/chart/values.schema.json'));
  const defaults = load(read('manifests/chart/values.yaml'));
  const names = Object.entries(properties).flatMap(([key, schema]) =>
    schema.properties && key !== 'namespaceSelector'
      ? Object.keys(schema.properties).map((inner) => `${key}.${inner}`)
      : key,
  );
  const documented = rows(section('docs/configuration.md', 'Chart values'));
  t.same([...documented.map(([name]) => name), 'global'], names);
  for (const [name, shown] of documented.filter(([name]) => name !== 'resources')) {
    t.strictSame(
      load(shown.slice(1, -1)),
      name.split('.').reduce((value, key) => value[key], defaults),
      name,
    );
  }
});

t.test('the metrics, alerts, findings and limits', async (t) => {
  const { text } = await (await (await offlineGuard(t)).start()).ops('/metrics');
  t.same(
    namesIn(section('docs/monitoring.md', 'Metrics')).sort(),
    text.match(/(?<=^# TYPE )agones_guard_\w+/gm).sort(),
  );
  t.same(
    namesIn(section('docs/monitoring.md', 'Alerts')),
    read('manifests/chart/files/alerts.yaml').match(/(?<=alert: )\w+/g),
  );
  t.same(
    namesIn(section('docs/cli.md', 'doctor')),
    DIAGNOSES.map(({ id }) => id),
  );
  const { bodyBytes, arrivingBytes, depth, containers, connections, senderMs } = LIMITS;
  const sizes = [bodyBytes, arrivingBytes].map((bytes) => `${bytes / 2 ** 20} MiB`);
  for (const limit of [...sizes, depth, containers, connections, `${senderMs / 1000} s`]) {
    t.match(section('docs/reliability.md', 'Input limits'), `| ${limit.toLocaleString('en-US')}`);
  }
});

t.test("the README's denial is a real one", async (t) => {
  const server = (name, state) => make.gameServer('games', name, state, IN_FLEET);
  const objects = [
    ...controller('agones-system'),
    make.fleet('games', 'arena', 2),
    server('arena-c4f302', 'Ready'),
    server('arena-c50976', 'Allocated'),
  ];
  t.match(
    read('README.md'),
    `denied the request: ${(await admit(deletion('games'), objects)).message}\n\`\`\``,
  );
});

t.test('every link leads somewhere', async (t) => {
  const pages = readdirSync(path.join(ROOT, 'docs')).filter((name) => name.endsWith('.md'));
  for (const page of ['README.md', 'certs/README.md', ...pages.map((name) => `docs/${name}`)]) {
    const broken = [...read(page).matchAll(/\]\((?!https:)([^)#]+)#?([^)]*)\)/g)].filter(
      ([, target, anchor]) => {
        const file = path.join(path.dirname(page), target);
        const headings = () =>
          read(file)
            .match(/(?<=^#+ ).*/gm)
            .map((heading) =>
              heading
                .toLowerCase()
                .replace(/[^\w -]/g, '')
                .replaceAll(' ', '-'),
            );
        return !existsSync(path.join(ROOT, file)) || (anchor && !headings().includes(anchor));
      },
    );
    t.same(
      broken.map(([link]) => link),
      [],
      page,
    );
  }
});
