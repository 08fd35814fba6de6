// The cache and the client, against a server whose watches break in every way.
import { createServer } from 'node:http';
import t from 'tap';
import { ApiClient } from '../../../dist/kubernetes/client/client.js';
import { autoscalers } from '../../../dist/agones/autoscalers.js';
import { Cache } from '../../../dist/kubernetes/client/cache.js';
import * as make from '../../sandbox/objects.js';
import { listenOnLoopback } from '../../sandbox/ports.js';
import { eventually } from '../../sandbox/processes.js';
import { withMetadata } from '../../support/offline/fake-cluster.js';

async function cached(t, timing = {}) {
  const state = {
    items: [make.autoscaler('n', 'a'), make.autoscaler('n', 'b')],
    watches: [],
    lists: 0,
    breaks: [],
  };
  const server = createServer((request, response) => {
    const query = new URL(request.url, 'http://localhost').searchParams;
    if (state.status) return response.writeHead(state.status).end('refused');
    if (query.has('watch') && state.hangs-- > 0) return undefined;
    if (query.has('watch'))
      return (
        state.watches.push(Object.assign(response, { from: query.get('resourceVersion') })) &&
        response.flushHeaders()
      );
    // One item a page.
    const index = Number(query.get('continue') ?? (state.lists++, 0));
    const metadata = {
      resourceVersion: '10',
      continue: index + 1 < state.items.length ? String(index + 1) : undefined,
    };
    return response.end(JSON.stringify({ metadata, items: state.items.slice(index, index + 1) }));
  });
  const api = new ApiClient({
    cluster: { server: `http://127.0.0.1:${await listenOnLoopback(server)}` },
    user: {},
  });
  const cache = new Cache(api, autoscalers, {
    watchMs: 60_000,
    minBackoffMs: 10,
    maxBackoffMs: 50,
    ...timing,
  });
  const stop = new AbortController();
  void cache.run(stop.signal, (error) => state.breaks.push(error.message));
  t.teardown(() => {
    stop.abort();
    server.close().closeAllConnections();
  });
  const watch = (count) => eventually(`watch ${count} is open`, () => state.watches[count - 1]);
  const fleets = () =>
    cache
      .all()
      .map(({ fleet }) => fleet)
      .join();
  return { state, cache, watch, fleets };
}

const event = (type, object, resourceVersion = '11') =>
  `${JSON.stringify({ type, object: withMetadata(object, { resourceVersion }) })}\n`;

t.test('it pages, follows events, and keeps its index in step', async (t) => {
  const { cache, watch, fleets } = await cached(t);
  const stream = await watch(1);
  t.same([fleets(), cache.current, stream.from], ['a,b', true, '10']);
  const moved = event('MODIFIED', make.autoscaler('n', 'c', {}, 'a-scaler'));
  stream.write(event('DELETED', make.autoscaler('n', 'b')) + moved.slice(0, 20));
  await eventually('the deletion is in', () => fleets() === 'a');
  stream.write(moved.slice(20));
  await eventually('the change is in', () => fleets() === 'c');
  t.same(
    ['a', 'b', 'c'].map((fleet) => cache.lookup(`n/${fleet}`).length),
    [0, 0, 1],
  );
});

const status = (code) => `${JSON.stringify({ type: 'ERROR', object: { code, message: 'broken' } })}\n`;

for (const [name, breakIt, cause, timing] of [
  ['an expired resourceVersion', (stream) => stream.write(status(410)), /^$/],
  ['an error event', (stream) => stream.write(status(500)), /HTTP 500/],
  ['a reset', (stream) => stream.socket.resetAndDestroy(), /aborted|ECONNRESET/],
  ['a line that is no JSON', (stream) => stream.write('<html>\n'), /JSON/],
  ['a watch that ends at once', (stream) => stream.end(), /ended at once/, { watchMs: 3_000_000 }],
  ['a silent stall', () => {}, /did not answer in time/, { watchMs: 1500 }],
]) {
  t.test(`it lists again after ${name}`, async (t) => {
    const { state, watch, fleets } = await cached(t, timing);
    const stream = await watch(1);
    state.items = [make.autoscaler('n', 'z')];
    breakIt(stream);
    await watch(2);
    t.equal(fleets(), 'z');
    t.match(state.breaks.join(), cause);
  });
}

t.test('a watch that never starts is given up long before its time', async (t) => {
  const { state, watch } = await cached(t, { watchMs: 3_000_000 });
  const stream = await watch(1);
  state.hangs = 1;
  stream.write(status(410));
  await watch(2);
  t.same([state.lists, state.hangs], [3, -1]);
  t.match(state.breaks.join(), /did not answer in time/);
});

t.test('a watch that has run its time goes on from its bookmark', async (t) => {
  const { state, watch } = await cached(t, { watchMs: 9000 });
  const stream = await watch(1);
  setTimeout(() => stream.end(event('BOOKMARK', { metadata: {} }, '42')), 400);
  t.same([(await watch(2)).from, state.lists], ['42', 1]);
});

t.test('it is not current while its CRD is absent, and says nothing of it', async (t) => {
  const { state, cache, watch } = await cached(t);
  const stream = await watch(1);
  state.status = 404;
  stream.write(status(410));
  await eventually('it is not current', () => !cache.current);
  state.status = undefined;
  await watch(2);
  t.same([cache.current, state.breaks], [true, []]);
});
