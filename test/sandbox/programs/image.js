// Builds the Dockerfile with buildah, in a store of its own, and with no image registry.
import { readFileSync, writeFileSync } from 'node:fs';
import path from 'node:path';
import { CATALOGUE } from './catalogue.js';
import { cleanEnv, must, ROOT, run, scratchFolder } from '../processes.js';
import { provide } from './programs.js';

const ISOLATION = ['--isolation=chroot', '--network=host'];
// buildah's own limits are above those that it may set from inside a container.
const LIMITS = ['--ulimit=nofile=4096', '--ulimit=nproc=4096'];

/** Undefined where buildah can run. */
export async function whyNoBuildah() {
  if (process.platform !== 'linux') return 'buildah needs Linux';
  if (process.getuid() !== 0) return 'buildah needs root';
  for (const [check, reason] of [
    ['unshare --mount true', 'buildah needs the right to mount'],
    ['type buildah || type micromamba || type mamba || type conda', 'found neither buildah nor micromamba'],
    ['type netavark || type apt-get', 'found neither netavark nor apt-get'],
  ]) {
    if ((await run('bash', ['-c', check])).code !== 0) return reason;
  }
  return undefined;
}

/** This machine's Node, npm and shell, at the paths that they have here. */
const FILL_BASE = `set -euo pipefail
  root=$1 node=$2 npm=$(realpath "$(which npm)")
  programs="$node /bin/sh /usr/bin/env $(which find)"
  cp --parents --dereference $programs $(ldd $programs | grep -oP '/\\S+(?= \\(0x)' | sort -u) "$root"
  cp --parents --recursive "\${npm%/bin/*}" "$root"
  cp "\${NODE_EXTRA_CA_CERTS:-/dev/null}" "$root/extra-ca.crt"
  mkdir -p "$root"/{etc,tmp,links}
  ln -s "$node" "$root/links/node"
  ln -s "$npm" "$root/links/npm"
  chmod -R a+rX "$root"`;

export async function buildImage() {
  const [{ buildah: program }, { netavark }] = await Promise.all(
    [CATALOGUE.buildah, CATALOGUE.netavark].map((entry) => provide(entry)),
  );
  const folder = scratchFolder();
  const file = (name, text) => {
    writeFileSync(path.join(folder, name), text);
    return path.join(folder, name);
  };
  const settings = file('containers.conf', `[engine]\nhelper_binaries_dir = ["${path.dirname(netavark)}"]`);
  const env = { ...cleanEnv, CONTAINERS_CONF: settings, TMPDIR: folder };
  const store = [program, `--root=${folder}/root`, `--runroot=${folder}/run`, '--storage-driver=vfs'];
  const buildah = async (...args) =>
    (await must(program, [...store.slice(1), ...args], { env, limitMs: 500_000 })).trim();
  const policy = `--signature-policy=${file('policy.json', '{"default":[{"type":"insecureAcceptAnything"}]}')}`;
  const npmSetting = async (name) => (await must('npm', ['config', 'get', name])).trim();

  const [baseTag] = readFileSync(path.join(ROOT, 'Dockerfile'), 'utf8').match(/(?<=^FROM )\S+$/m);
  const base = await buildah('from', policy, 'scratch');
  const baseRoot = await buildah('mount', base);
  await must('bash', ['-c', FILL_BASE, 'bash', baseRoot, process.execPath]);
  // Packages come from this machine's npm cache, or else from where its npm gets them.
  const variables = [
    'PATH=/links:/usr/bin:/bin',
    'NODE_EXTRA_CA_CERTS=/extra-ca.crt',
    'npm_config_cache=/npm-cache',
    'npm_config_prefer_offline=true',
    'npm_config_audit=false',
    'npm_config_update_notifier=false',
    `npm_config_registry=${await npmSetting('registry')}`,
  ];
  await buildah('config', ...variables.map((variable) => `--env=${variable}`), base);
  await buildah('commit', policy, base, `docker.io/library/${baseTag}`);

  const cache = `--volume=${await npmSetting('cache')}:/npm-cache`;
  await buildah('build', policy, ...ISOLATION, ...LIMITS, cache, '--pull=never', '--tag=guard', ROOT);
  const container = await buildah('from', policy, ...LIMITS, '--pull=never', 'guard');
  const root = await buildah('mount', container);
  const bytesIn = async (tree) => parseInt(await must('du', ['--summarize', '--bytes', tree]));
  const { config } = JSON.parse(await buildah('inspect', '--type=image', 'guard')).OCIv1;
  const addedBytes = (await bytesIn(root)) - (await bytesIn(baseRoot));

  /** The command that starts `entry` in the image, given `buildah run`'s flags. */
  const command = (flags, entry = config.Entrypoint) => [
    ...['env', `CONTAINERS_CONF=${settings}`, `TMPDIR=${folder}`],
    ...[...store, 'run', ...ISOLATION, ...flags, '--', container, ...entry],
  ];
  return { config, root, addedBytes, command };
}
