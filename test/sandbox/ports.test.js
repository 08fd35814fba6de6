import { once } from 'node:events';
import { createServer } from 'node:net';
import t from 'tap';
import { listenOnLoopback, reservePort } from './ports.js';
import { start } from './processes.js';

const only = (port) => ({ first: port, last: port });

t.test(
  'a port that another process has reserved is not given out, although nothing listens there',
  async (t) => {
    const script = `
    import { reservePort } from '${new URL('ports.js', import.meta.url)}';
    console.log(await reservePort());
    process.stdin.resume();
  `;
    const holder = start(process.execPath, ['--input-type=module', '--eval', script]);
    t.teardown(() => holder.end());
    const port = Number((await once(holder.stdout, 'data'))[0]);
    await t.rejects(reservePort(only(port)), /no port from \d+ to \d+ is free/);

    const server = createServer();
    t.equal(await listenOnLoopback(server, port), port, 'its server can still have it');
    server.close();
  },
);

t.test('nor is one that some server listens on', async (t) => {
  const server = createServer();
  t.teardown(() => server.close());
  await t.rejects(reservePort(only(await listenOnLoopback(server))), /is free/);
});

t.test('no port is given out twice', async (t) => {
  const ports = await Promise.all(Array.from({ length: 20 }, () => reservePort()));
  t.equal(new Set(ports).size, 20);
});
