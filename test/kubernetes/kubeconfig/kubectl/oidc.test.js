// The real kubectl refreshes tokens at an issuer that accepts each refresh token once.
import { readFileSync } from 'node:fs';
import path from 'node:path';
import { text } from 'node:stream/consumers';
import { load } from 'js-yaml';
import t from 'tap';
import { ApiClient } from '../../../../dist/kubernetes/client/client.js';
import { findCluster } from '../../../../dist/kubernetes/kubeconfig/kubeconfig.js';
import { after } from '../../../../dist/deadline.js';
import { scratchFolder } from '../../../sandbox/processes.js';
import { CATALOGUE } from '../../../sandbox/programs/catalogue.js';
import { provide } from '../../../sandbox/programs/programs.js';
import { localApi, READ } from '../../../support/offline/local-api.js';

const { kubeconfig, file: write, serve, tokens, answers, caFile } = await localApi(t);
const { kubectl } = await provide(CATALOGUE.kubernetes);
const ENV = { PATH: path.dirname(kubectl), HOME: scratchFolder() };
const useEnv = (t, changes) => t.intercept(process, 'env', { value: { ...ENV, ...changes } });

const idToken = (seconds) =>
  [{ alg: 'RS256' }, { exp: Math.floor(Date.now() / 1000) + seconds }, 'signature']
    .map((part) => Buffer.from(JSON.stringify(part)).toString('base64url'))
    .join('.');

const [asked, granted] = [[], []];
t.beforeEach(() => void (asked.length = granted.length = 0));
const port = await serve(async (request, response) => {
  const reply = (status, body) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  if (request.method === 'GET')
    return reply(200, { token_endpoint: `https://${request.headers.host}/token` });
  asked.push(new URLSearchParams(await text(request)).get('refresh_token'));
  if (asked.at(-1) !== 'first' || granted.length > 0) return reply(400, { error: 'invalid_grant' });
  granted.push(idToken(3600));
  return reply(200, { access_token: 'unused', refresh_token: 'second', id_token: granted[0] });
});

function expired(changes) {
  const config = {
    'idp-issuer-url': `https://127.0.0.1:${port}`,
    'idp-certificate-authority': caFile,
    'client-id': 'cli',
    'client-secret': 'shared',
    'id-token': idToken(-1),
    'refresh-token': 'first',
    ...changes,
  };
  return kubeconfig({ 'auth-provider': { name: 'oidc', config } });
}
const clientOf = (choice) => new ApiClient(findCluster(choice));
const read = (api) => api.send(READ, after(60_000));
const savedIn = (file) => load(readFileSync(file, 'utf8')).users[0].user['auth-provider'].config;

for (const [name, changes] of [
  ['has expired', () => ({})],
  ['is about to expire', () => ({ 'id-token': idToken(5) })],
  ['is missing', () => ({ 'id-token': undefined, 'client-secret': undefined })],
]) {
  t.test(`a token that ${name} is refreshed once, and saved for the next run`, async (t) => {
    useEnv(t);
    const file = expired(changes());
    const api = clientOf({ kubeconfig: file });
    await Promise.all([read(api), read(api)]);
    await read(clientOf({ kubeconfig: file }));
    t.same(
      [asked, tokens()],
      [['first'], Array(4).fill(granted[0])],
      "kubectl's request, and the three reads",
    );
    t.has(savedIn(file), { 'id-token': granted[0], 'refresh-token': 'second' });
  });
}

t.test('kubectl gets the context that was chosen, among the files of KUBECONFIG', async (t) => {
  const file = expired();
  useEnv(t, { KUBECONFIG: [write('first', 'current-context: other'), file].join(path.delimiter) });
  await read(clientOf({ context: 'x' }));
  t.same([tokens().at(-1), savedIn(file)['id-token']], [granted[0], granted[0]]);
});

t.test("the new token counts even if the cluster refuses kubectl's request", async (t) => {
  useEnv(t);
  answers.push([403]);
  await read(clientOf({ kubeconfig: expired() }));
  t.equal(tokens().at(-1), granted[0]);
});

t.test('a token that runs out during a long command is refreshed then', async (t) => {
  useEnv(t);
  const old = idToken(30);
  const api = clientOf({ kubeconfig: expired({ 'id-token': old }) });
  await read(api);
  // kubectl has the true clock, so its file must show that the time has passed.
  expired();
  for (const clock of [Date, performance]) {
    const now = clock.now.bind(clock);
    t.capture(clock, 'now', () => now() + 25_000);
  }
  await read(api);
  t.same(tokens(), [old, granted[0], granted[0]]);
});

t.test('only a refresh needs kubectl', async (t) => {
  useEnv(t, { PATH: scratchFolder() });
  const fresh = idToken(3600);
  await read(clientOf({ kubeconfig: expired({ 'id-token': fresh }) }));
  t.same(tokens(), [fresh]);
  await t.rejects(read(clientOf({ kubeconfig: expired() })), /id-token has expired.*kubectl is not on PATH$/);
});

t.test('a refresh that fails says why, is not repeated by retries, and leaves the file alone', async (t) => {
  useEnv(t);
  for (const [changes, cause] of [
    [{ 'refresh-token': 'spent' }, /kubectl could not refresh it: .*invalid_grant/],
    [{ 'refresh-token': undefined }, /without refresh-token/],
    [{ 'client-id': undefined }, /client-id/],
    [{ 'idp-certificate-authority': undefined }, /certificate/],
  ]) {
    const file = expired(changes);
    const before = readFileSync(file, 'utf8');
    await t.rejects(read(clientOf({ kubeconfig: file })), cause);
    t.equal(readFileSync(file, 'utf8'), before);
  }
  t.same(asked, ['spent', 'spent'], 'one run of kubectl, which sends its secret in two ways');
});
