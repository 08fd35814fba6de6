// Finds a catalogue entry's programs: on PATH, or else installed into a git-ignored folder.
import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { copyFile, mkdir, readdir, rm, writeFile } from 'node:fs/promises';
import path from 'node:path';
import { cleanEnv, must, ROOT, run, scratchFolder } from '../processes.js';

/** Gives each program's path, by name. */
export async function provide(entry, options = {}) {
  const {
    searchPath = process.env.PATH,
    cache = path.join(ROOT, '.cache', 'programs'),
    platform = process.platform,
  } = options;
  const which = (name) =>
    searchPath
      .split(path.delimiter)
      .map((folder) => path.join(folder, name))
      .find(existsSync);
  const paths = (locate) => Object.fromEntries(entry.programs.map((name) => [name, locate(name)]));
  if (entry.programs.every(which) && (await accepts(entry, which(entry.programs[0])))) return paths(which);

  const prefix = path.join(cache, entry.id);
  const installed = paths((name) => path.join(prefix, 'bin', name));
  const marker = path.join(prefix, '.complete');
  if (existsSync(marker)) return installed;

  const conda = ['micromamba', 'mamba', 'conda'].map(which).find(Boolean);
  const sources = [
    entry.conda && conda && ['conda-forge', () => fromConda(conda, entry, prefix)],
    entry.debian && which('apt-get') && ["Debian's package", () => fromDebian(entry, prefix)],
    entry.releases && platform === 'linux' && ["its makers' release", () => fromReleases(entry, prefix)],
  ];
  const failures = [];
  for (const [source, install] of sources.filter(Boolean)) {
    options.say?.(`Getting ${entry.id} from ${source}...`);
    await rm(prefix, { recursive: true, force: true });
    try {
      await install();
      await writeFile(marker, '');
      return installed;
    } catch (error) {
      failures.push(`\n  ${source}: ${error.message}`);
    }
  }
  const shortcut = entry.conda
    ? `, or install micromamba, which gets ${entry.conda.join(' ')} from conda-forge`
    : '';
  throw new Error(
    `Cannot get ${entry.id}. Put ${entry.programs.join(', ')} on PATH${shortcut}.${failures.join('')}`,
  );
}

async function accepts({ accept }, program) {
  return !accept || (await run(program, accept.args)).stdout.includes(accept.output);
}

const fromConda = (conda, entry, prefix) =>
  must(
    conda,
    ['create', '-q', '-y', '-p', prefix, '--override-channels', '-c', 'conda-forge', ...entry.conda],
    { limitMs: 900_000 },
  );

/** Unpacked, not installed, so that it needs no root and starts no service. */
async function fromDebian(entry, prefix) {
  const cwd = scratchFolder();
  await mkdir(path.join(cwd, 'lists', 'partial'), { recursive: true });
  const apt = ['-qq', '-o', `Dir::State::Lists=${cwd}/lists`, '-o', `Dir::Cache=${cwd}`];
  await must('apt-get', [...apt, 'update'], { cwd });
  await must('apt-get', [...apt, 'download', entry.debian], { cwd });
  await must('dpkg-deb', ['-x', (await readdir(cwd)).find((name) => name.endsWith('.deb')), 'root'], { cwd });
  await mkdir(path.join(prefix, 'bin'), { recursive: true });
  const folder = path.join(cwd, 'root', entry.debianFolder ?? 'usr/bin');
  for (const name of entry.programs) await copyFile(path.join(folder, name), path.join(prefix, 'bin', name));
}

async function fromReleases(entry, prefix) {
  await mkdir(path.join(prefix, 'bin'), { recursive: true });
  for (const { program, url, checksums, member } of entry.releases) {
    const file = path.posix.basename(url);
    const bytes = await download(url);
    // A checksum file holds one bare sum, or lines of "<sum>  <file>".
    const sums = (await download(checksums))
      .toString()
      .trim()
      .split('\n')
      .map((line) => line.trim().split(/\s+\*?/));
    const [expected] = sums.find(([, name]) => name === undefined || name === file) ?? [];
    if (createHash('sha256').update(bytes).digest('hex') !== expected)
      throw new Error(`${url} does not match its checksum`);

    const target = path.join(prefix, 'bin', program);
    if (member) {
      const cwd = scratchFolder();
      await must('tar', ['-xzf', '-', member], { cwd, input: bytes, env: cleanEnv });
      await copyFile(path.join(cwd, member), target);
    } else {
      await writeFile(target, bytes, { mode: 0o755 });
    }
  }
}

async function download(url) {
  const response = await fetch(url).catch((error) => {
    throw new Error(`cannot reach ${url}: ${error.cause?.code ?? error.message}`);
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status}`);
  return Buffer.from(await response.arrayBuffer());
}
