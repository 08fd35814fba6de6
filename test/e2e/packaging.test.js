// Each way of installing the package gives a program that does the main job, away from the checkout.
import { cpSync, existsSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { startSandbox } from '../sandbox/index.js';
import { must, ROOT, scratchFolder } from '../sandbox/processes.js';
import { denied } from '../support/cluster.js';

const { plane, agones, guard } = await startSandbox(t);
await agones.install();
await guard.install({ replicas: 0 });
agones.idle = true;

const sh = (line, cwd) =>
  must('bash', ['-c', `export npm_config_prefer_offline=true npm_config_audit=false; ${line}`], {
    cwd,
    limitMs: 500_000,
  });

// A copy, because packing builds, and other tests are using the checkout's build.
const clone = scratchFolder();
for (const name of ['package.json', 'package-lock.json', 'tsconfig.json', 'src', 'manifests', '.gitignore']) {
  cpSync(path.join(ROOT, name), path.join(clone, name), { recursive: true });
}
await sh(
  'git init -q && git add . && git -c user.name=test -c user.email=test@localhost -c commit.gpgsign=false commit -qm test',
  clone,
);

async function installs(t, source) {
  const cwd = scratchFolder();
  await sh(`echo {} > package.json && npm install '${source}'`, cwd);
  t.ok(existsSync(path.join(cwd, 'node_modules/.bin/kubectl-agones_guard')));
  t.ok(existsSync(path.join(cwd, 'node_modules/agones-guard/manifests/install.yaml')));
  await guard.restart({ command: [path.join(cwd, 'node_modules/.bin/agones-guard')], cwd });
  t.match(await denied(plane, 'kubectl delete namespace agones-system'), 'Uninstall Agones');
}

t.test('a git+file URL', (t) => installs(t, `git+file://${clone}`));

t.test('npm pack', async (t) => {
  const tarball = await sh(`ln -s '${ROOT}/node_modules' . && npm pack --silent`, clone);
  await installs(t, path.join(clone, tarball.trim()));
});
