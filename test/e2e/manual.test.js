// Runs the commands in the manual that need no container engine.
import { symlinkSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { CONFIGURATION, DEPLOYMENT } from '../sandbox/guard.js';
import { startSandbox } from '../sandbox/index.js';
import { ROOT } from '../sandbox/processes.js';
import { blocksIn } from '../support/manual.js';

t.test('docs/install.md', async (t) => {
  const { plane, api } = await startSandbox(t);
  symlinkSync(path.join(ROOT, 'manifests'), path.join(path.dirname(plane.write('here', '')), 'manifests'));
  const run = (block) => plane.must(`set -e; ${block}`, { env: { IMAGE: 'mine/guard' } });
  const container = async () => (await api.get(DEPLOYMENT)).spec.template.spec.containers[0];
  const [, withHelm, withKubectl, logs, warn, enforce, wayOut, uninstall, deleteYaml, ...rest] =
    blocksIn('docs/install.md');
  t.same(rest, []);
  t.ok(blocksIn('README.md').includes(withHelm));

  for (const [block, mode] of [
    [withHelm, 'dry-run'],
    [warn, 'warn'],
    [enforce, 'enforce'],
  ]) {
    await run(block);
    t.match(await container(), { image: 'mine/guard:0.2.0', args: ['serve', `--mode=${mode}`] });
    if (block !== withHelm) t.match(await run('cat guard-values.yaml'), `\nmode: ${mode}\n`);
  }
  t.match((await container()).args.join(), '--match-mode=enforce,--uninstall-mode=enforce');
  t.match(await plane.sh(logs), { code: 2, stderr: /^No resources found[^]*no verdict/ }, 'no pod runs here');
  await run(blocksIn('docs/monitoring.md')[0]);
  await run(wayOut);
  t.notOk(await api.get(CONFIGURATION));
  await run(enforce);
  t.ok(await api.get(CONFIGURATION), 'an upgrade brings it back');
  await run(uninstall);

  await run(withKubectl);
  t.match(await container(), { image: 'mine/guard:0.2.0', args: ['serve', '--mode=dry-run'] });
  await run(deleteYaml);
  t.notOk(await api.get(CONFIGURATION));
});
