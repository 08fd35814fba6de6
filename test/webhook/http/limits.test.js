// Bad and oversized input, sent to a real process whose heap is what Node allows under the pod's memory limit.
import { once } from 'node:events';
import { connect as connectPlain } from 'node:net';
import { text } from 'node:stream/consumers';
import { connect } from 'node:tls';
import t from 'tap';
import { LIMITS } from '../../../dist/webhook/http/limits.js';
import { eventually } from '../../sandbox/processes.js';
import { COSTLY_BODIES } from '../../support/offline/costly-bodies.js';
import { offlineGuard, POD_SIZED } from '../../support/offline/offline-guard.js';
import { deletion, post, write } from '../../support/reviews.js';

const { start } = await offlineGuard(t);
const replica = await start([], POD_SIZED);

async function open(bytes) {
  const socket = connect({ host: '127.0.0.1', port: replica.port, rejectUnauthorized: false });
  await once(socket, 'secureConnect');
  socket.on('error', () => {}).write(bytes);
  return socket;
}
const head = (length) =>
  `POST /validate HTTP/1.1\r\nhost: x\r\ncontent-type: application/json\r\ncontent-length: ${length}\r\n\r\n`;
/** A sound review with `json` inside its Fleet. */
const holding = (json) =>
  JSON.stringify(write('n', 'f', 1, 2)).replace('"template":', `"extra":${json},"template":`);

// These take ten seconds, so they start first and are checked last.
const slow = Promise.all([
  text(connectPlain(replica.port, '127.0.0.1')),
  open('POST /validate HTTP/1.1\r\nhost:').then(text),
  open(`${head(100)}{`).then(text),
]);

t.test('a body that is no AdmissionReview gets a 4xx that names the cause', async (t) => {
  const sound = deletion('n');
  for (const [body, cause] of [
    ['', /not JSON|empty/],
    ['{"a":', /not JSON/],
    [Buffer.from([0xff, 0xfe, 0]), /not JSON/],
    ['null', /the body: .*expected object/],
    ['[]', /the body: .*expected object/],
    [{ ...sound, apiVersion: 'admission.k8s.io/v1beta1' }, /apiVersion/],
    [{ ...sound, request: undefined }, /request: /],
    [deletion('n', {}, { uid: 7 }), /request\.uid/],
    [deletion('n', {}, { oldObject: null }), /request\.oldObject/],
    [write('n', 'f', 1, 'many'), /request\.object\.spec\.replicas/],
    [deletion('n', { labels: ['a'] }), /metadata\.labels: expected an object/],
    [deletion('n', { managedFields: [{ manager: 1 }] }), /metadata\.managedFields: expected a list/],
  ]) {
    t.match(await post(replica, body), { status: 400, body: { message: cause } });
  }
  t.match(await post(replica, sound, { headers: { 'content-type': 'text/plain' } }), {
    status: 415,
    text: /application\/json/,
  });
  t.equal(await replica.metric('agones_guard_refused_requests_total{code="400"}'), 12);
});

t.test('what an API server can send is judged', async (t) => {
  const other = deletion('n', {}, { resource: { group: '', resource: 'secrets' }, oldObject: 'anything' });
  for (const body of [
    other,
    `\ufeff${JSON.stringify(other, null, 2).replaceAll('\n', '\r\n')}`,
    holding('{"__proto__":{"allowed":false},"constructor":{"prototype":1}}'),
    deletion('n', { annotations: { 'argocd.argoproj.io/tracking-id': 7 } }),
    holding('['.repeat(10_000) + ']'.repeat(10_000)),
    holding(`[${'{},'.repeat(1_048_576)}{}]`),
    holding(JSON.stringify('[{\\"'.repeat(500_000))),
  ]) {
    t.match(await post(replica, body), {
      status: 200,
      body: { response: { allowed: true, warnings: undefined } },
    });
  }
});

t.test('past a limit, the refusal names it', async (t) => {
  t.match(await post(replica, '['.repeat(LIMITS.bodyBytes)), {
    status: 400,
    text: /nested deeper than the limit/,
  });
  t.match(await post(replica, `[${'{},'.repeat(LIMITS.containers)}{}]`), {
    status: 413,
    text: /limit of 1050000 lists and objects/,
  });
  t.match(
    await text(await open(head(LIMITS.bodyBytes + 1))),
    /^HTTP\/1.1 413[^]*larger than the limit/,
    'before any of the body is sent',
  );

  const size = LIMITS.bodyBytes + 1;
  const chunked = head(0).replace('content-length: 0', 'transfer-encoding: chunked');
  t.match(await text(await open(`${chunked}${size.toString(16)}\r\n${' '.repeat(size)}`)), /^HTTP\/1.1 413/);
});

t.test('many large bodies at once are shed, and small ones still pass', async (t) => {
  const senders = await Promise.all(
    Array.from({ length: 12 }, () => open(head(LIMITS.bodyBytes) + ' '.repeat(LIMITS.bodyBytes - 1))),
  );
  await eventually('some are refused', () =>
    replica.lines.some(({ code, cause }) => code === 503 && /arriving at once/.test(cause)),
  );
  t.match(await post(replica, deletion('n')), { status: 200 });
  for (const socket of senders) socket.destroy();
  const large = holding(JSON.stringify('x'.repeat(3_400_000)));
  await eventually('their room is free again', async () => (await post(replica, large)).status === 200);
});

t.test('slow senders are cut off', async (t) => {
  t.match(await slow, [/^$/, /^HTTP\/1.1 408/, /^HTTP\/1.1 408/]);
});

t.test('the costliest bodies within the limits fit the heap', async (t) => {
  for (const [name, [status, make]] of Object.entries(COSTLY_BODIES))
    t.equal((await post(replica, make())).status, status, name);
  t.equal(replica.lines.findLast(({ user }) => user?.startsWith('\u0085')).user.length, 1024);
});

t.test('connections past the limit are dropped', async () => {
  const sockets = Array.from({ length: LIMITS.connections + 1 }, () =>
    connectPlain(replica.port, '127.0.0.1').on('error', () => {}),
  );
  await eventually('one is dropped', () =>
    replica.lines.some(({ cause }) => /limit of 2048 connections/.test(cause)),
  );
  for (const socket of sockets) socket.destroy();
  await eventually('it answers again', async () => (await post(replica, deletion('n'))).status === 200);
});
