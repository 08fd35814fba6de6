// Each way of installing the package gives a program that does the main job, away from the checkout.
import { cpSync, existsSync, readFileSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { startSandbox } from '../../sandbox/index.js';
import { must, ROOT, scratchFolder } from '../../sandbox/processes.js';
import { denied } from '../../support/cluster.js';

const { plane, agones, guard } = await startSandbox(t);
await agones.install();
await guard.install({ replicas: 0 });
agones.idle = true;

const sh = (line, cwd) =>
  must(
    'bash',
    [
      '-c',
      `export npm_config_prefer_offline=true npm_config_audit=false npm_config_update_notifier=false; ${line}`,
    ],
    {
      cwd,
      limitMs: 500_000,
    },
  );

// A repository of its own, so that it holds what is not yet committed.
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

t.test('a git+file URL, which npm builds and packs', (t) => installs(t, `git+file://${clone}`));

t.test("a release's tarball", async (t) => {
  const { name, version } = JSON.parse(readFileSync(path.join(ROOT, 'package.json'), 'utf8'));
  const folder = scratchFolder();
  await sh(`node scripts/release.js v${version} example/${name} '${folder}'`, ROOT);
  await installs(t, path.join(folder, `${name}-${version}.tgz`));
});
