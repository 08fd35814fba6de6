import { readFileSync, writeFileSync } from 'node:fs';
import { cpus } from 'node:os';
import path from 'node:path';
import { format } from 'prettier';
import { ROOT } from '../test/sandbox/processes.js';

export const describeMachine = () => `${cpus().length} cores (${cpus()[0].model}) for everything`;

export async function describeSetting(api) {
  const { gitVersion } = await api.get('/version');
  const manifests = process.env.AGONES_INSTALL_YAML
    ? "Agones's real manifests"
    : "the project's small set of manifests";
  return `Kubernetes ${/[\d.]+/.exec(gitVersion)[0]}, Node ${process.versions.node}, ${manifests}, ${describeMachine()}.`;
}

/** Prints the figures. With --write, they also replace those between `<!-- mark -->` and `<!-- /mark -->`. */
export async function publish(page, mark, markdown, files = {}) {
  const figures = await format(markdown, { parser: 'markdown' });
  console.log(`\n${figures}`);
  if (!process.argv.includes('--write')) return;
  const text = readFileSync(path.join(ROOT, 'docs', page), 'utf8');
  const updated = text.replace(
    new RegExp(`(<!-- ${mark} -->\n)[^]*(<!-- /${mark} -->)`),
    (_, open, close) => `${open}\n${figures}\n${close}`,
  );
  for (const [name, content] of Object.entries({ [page]: updated, ...files }))
    writeFileSync(path.join(ROOT, 'docs', name), content);
}

export const seconds = (milliseconds) => `${(milliseconds / 1000).toFixed(1)} s`;
export const whole = (number) => Math.round(number).toLocaleString('en-US');
export const table = (head, rows) =>
  [head, head.map(() => '---'), ...rows].map((cells) => `| ${cells.join(' | ')} |`).join('\n');

export const peakMebibytes = (pid) =>
  /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${pid}/status`, 'utf8'))[1] / 1024;
