// Makes a fresh clone ready: packages, the build, and the sandbox's programs. It imports no package itself.
import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import path from 'node:path';
import { CATALOGUE } from '../test/sandbox/programs/catalogue.js';
import { ROOT } from '../test/sandbox/processes.js';
import { provide } from '../test/sandbox/programs/programs.js';

// `npm ci` builds too, through the prepare script.
const step = existsSync(path.join(ROOT, 'node_modules', 'tap'))
  ? ['run', '--silent', 'build']
  : ['ci', '--include=dev'];
if (spawnSync('npm', step, { cwd: ROOT, stdio: 'inherit' }).status !== 0) process.exit(1);

try {
  for (const name of ['kubernetes', 'etcd', 'helm3', 'helm4', ...process.argv.slice(2)]) {
    await provide(CATALOGUE[name], { say: console.log });
  }
} catch (error) {
  console.error(error.message);
  process.exit(1);
}
