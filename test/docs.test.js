// Holds the docs to the product.
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import path from 'node:path';
import { load } from 'js-yaml';
import { Registry } from 'prom-client';
import t from 'tap';
import { DIAGNOSES } from '../dist/doctor/index.js';
import { findingMetrics, servingMetric } from '../dist/doctor/rendering/metrics.js';
import { RULES } from '../dist/rules/index.js';
import { DECISIONS } from '../dist/rules/verdict.js';
import { LIMITS } from '../dist/webhook/http/limits.js';
import { summaryAsJson } from '../dist/teardown/summary.js';
import * as make from './sandbox/objects.js';
import { must, ROOT } from './sandbox/processes.js';
import { CLI } from './sandbox/replica.js';
import { releasing } from './support/offline/draining.js';
import { activeAutoscaler, admit, controller, fleetWith } from './support/offline/fake-cluster.js';
import { FakeCluster } from './support/offline/fake-teardown.js';
import { offlineGuard } from './support/offline/offline-guard.js';
import { deletion, removal, write } from './support/reviews.js';

const MAX_WORDS = 18_000;

const read = (file) => readFileSync(path.join(ROOT, file), 'utf8');
const filesIn = (folder, ending) =>
  readdirSync(path.join(ROOT, folder), { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => `${folder}/${name}`);
const section = (file, heading) =>
  read(file)
    .split(/^#+ /m)
    .find((text) => text.startsWith(`${heading}\n`));
const codeIn = (text) => [...text.matchAll(/`([^`]+)`/g)].map(([, code]) => code);
/** Each entry of a list that reads "- `name`, `name` (`default`): text". */
const entries = (text) =>
  [...text.matchAll(/^- (`[^`]+`(?:, `[^`]+`)*)(?: \(`([^`]+)`\))?: (.*)/gm)].flatMap(
    ([, names, shown, rest]) => codeIn(names).map((name) => ({ name, shown, rest })),
  );
const namesIn = (text) => entries(text).map(({ name }) => name);
const isFlag = ({ name }) => name.startsWith('--');

const MANUAL = ['README.md', 'certs/README.md', ...filesIn('docs', '.md')];
const SETTINGS = entries(read('docs/configuration.md').split('## Settings')[1]);

t.test('the manual is short', async (t) => {
  const words = MANUAL.map(read).join('\n').match(/\S+/g).length;
  t.ok(words <= MAX_WORDS, `it has ${words} words, and may have ${MAX_WORDS}`);
  t.ok(read('docs/architecture.md').split('\n').length <= 70, 'the architecture fits on two screens');
});

t.test('the flags, and their defaults, are those of --help', async (t) => {
  const help = (await must(process.execPath, [CLI, 'serve', '--help']))
    .split(/^ {2}(?=-)/m)
    .filter((text) => text.startsWith('--'));
  const documented = SETTINGS.filter(isFlag).map(({ name, shown }) => [name, shown]);
  const actual = help.map((text) => {
    const [, value] = /default:\s+"?([\w-]+)"?,\s+env:/.exec(text) ?? [];
    return [text.split(' ')[0], value];
  });
  t.strictSame(documented.sort(), actual.sort());
});

t.test('the values, and their defaults, are those of the schema and values.yaml', async (t) => {
  const { properties } = JSON.parse(read('manifests/chart/values.schema.json'));
  const defaults = load(read('manifests/chart/values.yaml'));
  const names = Object.entries(properties).flatMap(([key, schema]) =>
    schema.properties && key !== 'namespaceSelector'
      ? Object.keys(schema.properties).map((inner) => `${key}.${inner}`)
      : key,
  );
  const documented = SETTINGS.filter((entry) => !isFlag(entry));
  t.same([...documented.map(({ name }) => name), 'global'].sort(), names.sort());
  for (const { name, shown } of documented.filter(({ rest }) => !rest.includes('values.yaml'))) {
    const actual = name.split('.').reduce((value, key) => value[key], defaults);
    if (shown) t.strictSame(load(shown), actual, name);
    else t.match(JSON.stringify(actual), /^(""|false|\[\]|\{\})$/, `${name} is empty or false`);
  }
});

t.test('the metrics, alerts, findings and limits', async (t) => {
  const { text } = await (await (await offlineGuard(t)).start()).ops('/metrics');
  const ofMonitor = new Registry();
  findingMetrics(ofMonitor);
  servingMetric(ofMonitor);
  t.same(
    namesIn(section('docs/monitoring.md', 'Metrics')).sort(),
    `${text}\n${await ofMonitor.metrics()}`.match(/(?<=^# TYPE )agones_guard_\w+/gm).sort(),
  );
  t.same(
    namesIn(section('docs/monitoring.md', 'Alerts')),
    ['alerts', 'monitor-alerts'].flatMap((name) =>
      read(`manifests/chart/files/${name}.yaml`).match(/(?<=alert: )\w+/g),
    ),
  );
  t.same(
    namesIn(section('docs/doctor.md', 'Findings')),
    DIAGNOSES.map(({ id }) => id),
  );
  const { bodyBytes, arrivingBytes, depth, containers, connections, senderMs } = LIMITS;
  const sizes = [bodyBytes, arrivingBytes].map((bytes) => `${bytes / 2 ** 20} MiB`);
  for (const limit of [...sizes, depth, containers, connections, `${senderMs / 1000} s`]) {
    t.match(section('docs/slow-or-down.md', 'Input limits'), `| ${limit.toLocaleString('en-US')}`);
  }
});

t.test("the log's decisions and codes are those of the source", async (t) => {
  const text = section('docs/monitoring.md', 'Decisions and their codes');
  const source = ['src/rules', 'src/webhook']
    .flatMap((folder) => filesIn(folder, '.ts'))
    .concat('src/kubernetes/client/call.ts')
    .map(read)
    .join('\n');
  const codes = source.match(/(?<=(\b(allow|waiting|overridden|deniedDeletion)\(|code:)\s*')[a-z-]+/g);
  t.same(namesIn(text).sort(), [...DECISIONS].sort());
  t.same(
    codes.filter((code) => !codeIn(text).includes(code)),
    [],
    'none is missing',
  );
  t.same(
    codeIn(text).filter((code) => code !== 'read-' && !source.includes(`'${code}'`)),
    [],
    'none is made up',
  );
});

const [arena, ...inArena] = fleetWith('games', 'arena', ['Allocated', 'Allocated', 'Ready'], {
  replicas: 3,
  allocatedReplicas: 2,
});
const CLUSTER = [
  ...controller('agones-system'),
  make.namespace('games'),
  activeAutoscaler('games', 'arena', { desired: 3 }),
  arena,
  ...inArena,
];
const answer = (review) => admit(review, [...releasing(), ...CLUSTER]);
const denialBy = (webhook, message) =>
  `Error from server (Forbidden): admission webhook "${webhook}.agones-guard.internal" denied the request: ${message}`;

t.test("the README's answers open real ones", async (t) => {
  const opening = async (review, lines) => (await answer(review)).message.split('\n', lines).join('\n');
  const shown = [
    '$ kubectl delete namespace games',
    denialBy('namespaces', await opening(deletion('games'), 3)),
    '...\n\n$ kubectl scale fleet arena --namespace games --replicas=5',
    denialBy('fleets', await opening(write('games', 'arena', 3, 5, { scale: true }), 1)),
    '...\n\n$ kubectl delete fleet arena --namespace games',
    `Warning: ${(await answer(removal(arena))).warnings[0]}`,
    '...\n',
  ];
  t.equal(/(?<=```text\n)[^]*?(?=```)/.exec(read('README.md'))[0], shown.join('\n'));
});

t.test("a namespace's denial and teardown's plan are real ones", async (t) => {
  const scope = { namespace: 'games' };
  const { plan } = await new FakeCluster(CLUSTER).show(scope, { context: 'prod' });
  t.same(read('docs/tasks/remove.md').match(/(?<=```text\n)[^]*?(?=\n```)/g), [
    `$ kubectl delete namespace games\n${denialBy('namespaces', (await answer(deletion('games'))).message)}`,
    `$ agones-guard teardown games\n${plan}\n? Go on? (y/N)`,
  ]);
});

t.test("a drain's answers are in the source", async (t) => {
  const source = filesIn('src/rules/drain', '.ts').map(read).join('\n');
  const answers = section('docs/tasks/upgrade-nodes.md', 'Drain a node').match(/^- .*?`:/gm);
  t.same(
    answers.flatMap(codeIn).filter((text) => !source.includes(text)),
    [],
  );
});

t.test("the rules, and teardown's flags and JSON fields, are the product's", async (t) => {
  t.same(
    namesIn(section('docs/rules.md', 'Rules and overrides')).sort(),
    RULES.map(({ name }) => name).sort(),
  );
  const help = await must(process.execPath, [CLI, 'teardown', '--help']);
  t.same(
    [...namesIn(section('docs/tasks/remove.md', 'Flags')), '--help'],
    help.match(/(?<=^ {2}(-\w, )?)--[\w-]+/gm),
  );
  const { rest } = entries(section('docs/cli.md', 'JSON output')).find(({ name }) => name === 'teardown');
  t.same(codeIn(rest), Object.keys(summaryAsJson({}, {}, {})));
});

const PAGES = ['CHANGELOG.md', ...MANUAL.slice(1)];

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
