// Holds the docs to the product.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import t from 'tap';
import { DIAGNOSES } from '../dist/doctor/index.js';
import { RULES } from '../dist/rules/index.js';
import { LIMITS } from '../dist/webhook/http/limits.js';
import { describeAgreement, describeScope, summaryAsJson } from '../dist/teardown/summary.js';
import * as make from './sandbox/objects.js';
import { must, ROOT } from './sandbox/processes.js';
import { CLI } from './sandbox/replica.js';
import { activeAutoscaler, admit, controller, fleetWith, IN_FLEET } from './support/offline/fake-cluster.js';
import { FakeCluster } from './support/offline/fake-teardown.js';
import { offlineGuard } from './support/offline/offline-guard.js';
import { deletion, removal } from './support/reviews.js';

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
    namesIn(section('docs/doctor.md', 'Findings')),
    DIAGNOSES.map(({ id }) => id),
  );
  const { bodyBytes, arrivingBytes, depth, containers, connections, senderMs } = LIMITS;
  const sizes = [bodyBytes, arrivingBytes].map((bytes) => `${bytes / 2 ** 20} MiB`);
  for (const limit of [...sizes, depth, containers, connections, `${senderMs / 1000} s`]) {
    t.match(section('docs/reliability.md', 'Input limits'), `| ${limit.toLocaleString('en-US')}`);
  }
});

t.test("the README's denial opens a real one", async (t) => {
  const [fleet, ...rest] = fleetWith('games', 'arena', ['Allocated', 'Allocated', 'Ready']);
  const { message } = await admit(removal(fleet), [...controller('agones-system'), fleet, ...rest]);
  const opening = message.split('\n').slice(0, 3).join('\n');
  t.match(read('README.md'), `"matches.agones-guard.internal" denied the request: ${opening}\n...\n\`\`\``);
});

t.test("a namespace's denial and teardown's plan are real ones", async (t) => {
  const server = (name, state) => make.gameServer('games', name, state, IN_FLEET);
  const objects = [
    ...controller('agones-system'),
    make.fleet('games', 'arena', 2),
    server('arena-c4f302', 'Ready'),
    server('arena-c50976', 'Allocated'),
  ];
  t.match(
    read('docs/delete-a-namespace.md'),
    `denied the request: ${(await admit(deletion('games'), objects)).message}\n\`\`\``,
  );
  const scope = { namespace: 'games' };
  const cluster = new FakeCluster([make.namespace('games'), activeAutoscaler('games', 'arena'), ...objects]);
  const plan = describeAgreement(await cluster.agree(scope), describeScope(scope, { context: 'prod' }));
  t.match(read('docs/tasks/remove.md'), `$ agones-guard teardown games\n${plan}\n? Go on?`);
});

t.test("the rules, and teardown's flags and JSON fields, are the product's", async (t) => {
  t.same(namesIn(read('docs/rules.md').split(/^## /m)[0]).sort(), RULES.map(({ name }) => name).sort());
  const help = await must(process.execPath, [CLI, 'teardown', '--help']);
  t.same(
    [...namesIn(section('docs/tasks/remove.md', 'Flags')), '--help'],
    help.match(/(?<=^ {2}(-\w, )?)--[\w-]+/gm),
  );
  const firstCells = section('docs/tasks/remove.md', 'JSON output').match(/^\| `[^|]+/gm);
  t.same(firstCells.join().match(/\w+/g), Object.keys(summaryAsJson({}, {}, {})));
});

const PAGES = [
  'CHANGELOG.md',
  'certs/README.md',
  ...readdirSync(path.join(ROOT, 'docs'))
    .filter((name) => name.endsWith('.md'))
    .map((name) => `docs/${name}`),
];

const linksIn = (page) =>
  [...read(page).matchAll(/\]\((?!https:)([^)#]*)#?([^)]*)\)/g)].map(([link, target, anchor]) => ({
    link,
    anchor,
    file: target ? path.join(path.dirname(page), target) : page,
  }));

const anchorsIn = (page) =>
  read(page)
    .match(/(?<=^#+ ).*/gm)
    .map((heading) =>
      heading
        .toLowerCase()
        .replace(/[^\w -]/g, '')
        .replaceAll(' ', '-'),
    );

t.test('every link leads somewhere', async (t) => {
  for (const page of ['README.md', ...PAGES]) {
    const broken = linksIn(page).filter(
      ({ file, anchor }) =>
        !existsSync(path.join(ROOT, file)) || (anchor && !anchorsIn(file).includes(anchor)),
    );
    t.same(
      broken.map(({ link }) => link),
      [],
      page,
    );
  }
});

t.test('the README links to every page', async (t) => {
  const linked = linksIn('README.md').map(({ file }) => file);
  t.same(
    PAGES.filter((page) => !linked.includes(page)),
    [],
  );
});

t.test('each step of the roll-out waits until its mode is in force', async (t) => {
  const upgrades = read('docs/install.md').match(/^ *helm upgrade .*--set mode=.*$/gm);
  t.match(upgrades, [/mode=warn --wait$/, /mode=enforce --wait$/]);
});
