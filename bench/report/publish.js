import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import path from 'node:path';
import { format } from 'prettier';
import { ROOT } from '../../test/sandbox/processes.js';
import { options, refuse } from '../options.js';

export const describeMachine = () => `${cpus().length} cores (${cpus()[0].model}) for everything`;

/** Only from this etcd on does the API server answer a live list from its cache, as in today's clusters. */
const OLDEST_ETCD = '3.5.13';

/** Call it before measuring: with --write, it refuses an etcd that would give the wrong figures. */
export async function describeSetting(plane) {
  const etcd = await plane.etcdVersion();
  if (options.write && etcd.localeCompare(OLDEST_ETCD, 'en', { numeric: true }) < 0)
    refuse(
      `--write needs etcd ${OLDEST_ETCD} or later, and this is ${etcd}. Put a newer etcd first on PATH.`,
    );
  const { gitVersion } = await plane.api.get('/version');
  const manifests = process.env.AGONES_INSTALL_YAML
    ? "Agones's real manifests"
    : "the project's small set of manifests";
  return `Measured with Kubernetes ${/[\d.]+/.exec(gitVersion)[0]}, etcd ${etcd}, Node ${process.versions.node} and ${manifests}, on ${describeMachine()}.`;
}

/** Prints the figures. With --write, they also replace those between `<!-- mark -->` and `<!-- /mark -->`. */
export async function publish(page, mark, markdown, files = {}) {
  const figures = await format(markdown, { parser: 'markdown' });
  console.log(`\n${figures}`);
  if (!options.write) return;
  const text = readFileSync(path.join(ROOT, 'docs', page), 'utf8');
  const updated = text.replace(
    new RegExp(`(<!-- ${mark} -->\n)[^]*(<!-- /${mark} -->)`),
    (_, open, close) => `${open}\n${figures}\n${close}`,
  );
  for (const [name, content] of Object.entries({ [page]: updated, ...files }))
    writeFileSync(path.join(ROOT, 'docs', name), content);
}

export const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');
