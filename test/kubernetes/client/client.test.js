// Which calls are sent again, and when.
import { syncBuiltinESMExports } from 'node:module';
import timers from 'node:timers/promises';
import t from 'tap';
import { Cache } from '../../../dist/kubernetes/client/cache.js';
import { retrying } from '../../../dist/kubernetes/client/retrying.js';
import { after } from '../../../dist/deadline.js';
import { localApi, READ } from '../../support/offline/local-api.js';

const { client, answers, requests } = await localApi(t);
const api = client({ token: 'a' });
const WRITE = { ...READ, verb: 'patch', body: {} };

const waits = [];
timers.setTimeout = async (milliseconds) => void waits.push(milliseconds);
syncBuiltinESMExports();

const later = (status, seconds) => [status, { 'retry-after': seconds }];
for (const [name, call, given, expected, status] of [
  ['a read waits as long as it is told to', READ, [later(429, 2), later(503, 7)], [2000, 7000]],
  ['and briefly if it is not told', READ, [[429], [500], later(503, 'soon')], [0, 100, 400]],
  ['a wait that does not fit the deadline is not begun', READ, [later(429, 61)], [], 429],
  ['the retries end', READ, Array(4).fill(later(429, 1)), [1000, 1000, 1000], 429],
  ['a throttled write waits too', WRITE, [later(429, 3)], [3000]],
  ['a write that may have landed is not sent again', WRITE, [later(500, 1)], [], 500],
  ['nor is a refusal', READ, [later(403, 1)], [], 403],
  ['refused credentials get one more try', READ, [[401], [401]], [0], 401],
]) {
  t.test(name, async (t) => {
    answers.push(...given);
    const failure = await api.send(call, after(60_000)).then(
      () => undefined,
      (error) => error.status ?? error,
    );
    t.same([waits.splice(0), requests.length, failure], [expected, expected.length + 1, status]);
  });
}

t.test('a long job waits for longer than one attempt may take', async (t) => {
  answers.push(later(429, 45));
  await retrying(api, after(600_000), new AbortController().signal, () => {}).send(WRITE);
  t.same([waits.splice(0), requests.length], [[45_000], 2]);
});

for (const [seconds, expected] of [
  [20, 20_000],
  [10 ** 9, 120_000],
]) {
  t.test(`a watch that is told to wait ${seconds} s`, async (t) => {
    answers.push([200], later(429, seconds));
    const stop = new AbortController();
    await new Cache(api, READ).run(stop.signal, () => stop.abort());
    t.same([waits.splice(0), requests.length], [[expected], 2]);
  });
}
