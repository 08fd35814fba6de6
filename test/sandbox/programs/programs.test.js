import { createHash } from 'node:crypto';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import path from 'node:path';
import t from 'tap';
import { listenOnLoopback } from '../ports.js';
import { must, scratchFolder } from '../processes.js';
import { provide } from './programs.js';

const script = (text) => `#!/bin/sh\n${text}\n`;
const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');
function folderWith(programs) {
  const folder = scratchFolder();
  for (const [name, text] of Object.entries(programs))
    writeFileSync(path.join(folder, name), script(text), { mode: 0o755 });
  return folder;
}

const source = folderWith({});
mkdirSync(path.join(source, 'top'));
writeFileSync(path.join(source, 'top/packed'), script('echo packed'), { mode: 0o755 });
await must('tar', ['-czf', 'packed.tar.gz', 'top'], { cwd: source });
const archive = readFileSync(path.join(source, 'packed.tar.gz'));
const files = {
  '/bare': script('echo bare'),
  '/bare.sha256': sha256(script('echo bare')),
  '/packed.tar.gz': archive,
  '/SUMS': `${sha256('')}  other.tar.gz\n${sha256(archive)}  packed.tar.gz\n`,
};
const server = createServer(({ url }, response) =>
  response.writeHead(files[url] ? 200 : 404).end(files[url]),
);
const base = `http://127.0.0.1:${await listenOnLoopback(server)}`;
t.teardown(() => server.close().closeAllConnections());

const entry = (checksums = 'bare.sha256') => ({
  id: 'tools',
  programs: ['bare', 'packed'],
  conda: ['tools=1'],
  accept: { args: [], output: 'v1' },
  releases: [
    { program: 'bare', url: `${base}/bare`, checksums: `${base}/${checksums}` },
    { program: 'packed', url: `${base}/packed.tar.gz`, checksums: `${base}/SUMS`, member: 'top/packed' },
  ],
});
const where = (programs = {}, platform = 'linux') => ({
  searchPath: folderWith(programs),
  cache: scratchFolder(),
  platform,
});

t.test('PATH comes first, if it has the right version', async (t) => {
  const options = where({ bare: 'echo v1', packed: '', conda: 'exit 1' });
  t.equal((await provide(entry(), options)).bare, path.join(options.searchPath, 'bare'));
  t.equal(await must((await provide(entry(), where({ bare: 'echo v2', packed: '' }))).bare, []), 'bare\n');
});

t.test('then conda-forge, and no other channel', async (t) => {
  const options = where({ mamba: 'mkdir -p "$5" && echo "$@" > "$5/args"' });
  await provide(entry(), options);
  t.match(
    readFileSync(path.join(options.cache, 'tools/args'), 'utf8'),
    /--override-channels -c conda-forge tools=1\n$/,
  );
});

t.test("then the makers' files", async (t) => {
  const { bare, packed } = await provide(entry(), where({ conda: 'exit 1' }));
  t.same([await must(bare, []), await must(packed, [])], ['bare\n', 'packed\n']);
});

t.test('a file that fails its checksum is not kept', async (t) => {
  files['/wrong.sha256'] = sha256('something else');
  for (const checksums of ['wrong.sha256', 'SUMS']) {
    const options = where();
    await t.rejects(provide(entry(checksums), options), /does not match its checksum/);
    t.notOk(existsSync(path.join(options.cache, 'tools/bin/bare')));
  }
});

t.test('failing all that, it says what to install', async (t) => {
  await t.rejects(provide(entry(), where({}, 'darwin')), /Put bare, packed on PATH, or install micromamba/);
});
