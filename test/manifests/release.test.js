import { existsSync, readdirSync, readFileSync, symlinkSync } from 'node:fs';
import path from 'node:path';
import { load, loadAll } from 'js-yaml';
import t from 'tap';
import { CATALOGUE } from '../sandbox/programs/catalogue.js';
import { cleanEnv, must, ROOT, run, scratchFolder } from '../sandbox/processes.js';
import { provide } from '../sandbox/programs/programs.js';

const read = (...parts) => readFileSync(path.join(...parts), 'utf8');
const { version } = JSON.parse(read(ROOT, 'package.json'));
const WORKFLOWS = path.join(ROOT, '.github/workflows');

t.test('the workflows pass actionlint', async (t) => {
  const { actionlint } = await provide(CATALOGUE.actionlint);
  const files = readdirSync(WORKFLOWS).map((name) => path.join(WORKFLOWS, name));
  t.same(await run(actionlint, files, { cwd: ROOT }), { code: 0, stdout: '', stderr: '' });
});

t.test("the workflow's step makes files that name the owner's image", async (t) => {
  const workflow = read(WORKFLOWS, 'release.yml');
  const cwd = scratchFolder();
  symlinkSync(path.join(ROOT, 'scripts'), path.join(cwd, 'scripts'));
  const github = { GITHUB_REF_NAME: `v${version}`, GITHUB_REPOSITORY: 'Some-Studio/fork', GITHUB_OUTPUT: 'outputs' };
  const step = load(workflow).jobs.publish.steps.find(({ id }) => id === 'files');
  await must('bash', ['-ec', step.run], { cwd, env: { ...cleanEnv, ...github } });

  const outputs = Object.fromEntries(read(cwd, 'outputs').trim().split('\n').map((line) => line.split('=')));
  const image = 'ghcr.io/some-studio/agones-guard';
  t.same(outputs, { version, prerelease: String(version.includes('-')), image, charts: 'oci://ghcr.io/some-studio/charts' });
  t.same([...new Set(workflow.match(/(?<=steps\.files\.outputs\.)\w+/g))].sort(), Object.keys(outputs).sort());

  const published = workflow.match(/\.cache\/release\/\S+/g).join(' ');
  const [chart, yaml, tarball] = (await must('bash', ['-c', `ls -U ${published}`], { cwd })).split('\n');
  const { helm } = await provide(CATALOGUE.helm4);
  await must('tar', ['-xzf', tarball], { cwd });
  for (const [name, text] of [
    ['the chart', await must(helm, ['template', 'agones-guard', chart, '--kube-version=1.32.0'], { cwd })],
    ['install.yaml', read(cwd, yaml)],
    ["the tarball's install.yaml", read(cwd, 'package/manifests/install.yaml')],
  ]) {
    const deployment = loadAll(text).find((object) => object?.kind === 'Deployment');
    t.equal(deployment.spec.template.spec.containers[0].image, `${image}:${version}`, name);
  }
  symlinkSync(path.join(ROOT, 'node_modules'), path.join(cwd, 'node_modules'));
  const { bin } = JSON.parse(read(cwd, 'package/package.json'));
  t.equal(await must(path.join(cwd, 'package', bin['agones-guard']), ['--version']), `${version}\n`);
});

t.test('a wrong tag or repository gets one line, and no files', async (t) => {
  const folder = path.join(scratchFolder(), 'release');
  for (const [args, line] of [
    [[`v${version}1`, 'a/b', folder], `the tag is v${version}1, but the version in package.json needs v${version}`],
    [[`v${version}`, 'a', folder], '"a" is not a repository such as owner/name'],
    [[], 'usage: node scripts/release.js <tag> <owner/name> <folder>'],
  ]) {
    const result = await run(process.execPath, ['scripts/release.js', ...args], { cwd: ROOT });
    t.same(result, { code: 1, stdout: '', stderr: `${line}\n` });
  }
  t.notOk(existsSync(folder));
});
