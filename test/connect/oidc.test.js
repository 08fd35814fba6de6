import { readFileSync, statSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { load } from 'js-yaml';
import t from 'tap';
import { ApiClient } from '../../dist/cluster/client.js';
import { findCluster } from '../../dist/connect/kubeconfig.js';
import { after } from '../../dist/deadline.js';
import { HIDDEN_HOST, localApi, READ } from '../support/local-api.js';

const { kubeconfig, serve, tokens, tunnels, proxies, authority } = await localApi(t);

function idToken(iss, seconds) {
  const now = Math.floor(Date.now() / 1000);
  const parts = [
    { alg: 'RS256' },
    { iss, aud: 'cli', sub: 'ann', iat: now, exp: now + seconds },
    'signature',
  ];
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
}

const grants = [];
t.beforeEach(() => grants.splice(0));
const port = await serve(async (request, response) => {
  const issuer = `https://${request.headers.host}`;
  const reply = (status, body) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  if (request.method === 'GET') return reply(200, { issuer, token_endpoint: `${issuer}/token` });
  const form = Object.fromEntries(new URLSearchParams(await text(request)));
  if (form.refresh_token !== 'first') return reply(400, { error: 'invalid_grant' });
  const id_token = idToken(issuer, 3600);
  grants.push({ form, id_token });
  return reply(200, { token_type: 'bearer', access_token: 'unused', refresh_token: 'second', id_token });
});

const ISSUER = `https://127.0.0.1:${port}`;
function expired(changes) {
  const config = {
    'idp-issuer-url': ISSUER,
    'idp-certificate-authority': 'ca.crt',
    'client-id': 'cli',
    'client-secret': 'shared',
    'id-token': idToken(ISSUER, -1),
    'refresh-token': 'first',
    ...changes,
  };
  return kubeconfig({ 'auth-provider': { name: 'oidc', config } });
}
const read = (file) => new ApiClient(findCluster({ kubeconfig: file }, {})).send(READ, after(60_000));

t.test('an expired token is refreshed once, and saved for kubectl and for the next run', async (t) => {
  const file = expired();
  const expected = load(readFileSync(file, 'utf8'));
  await read(file);
  await read(file);
  t.same(
    grants.map(({ form }) => form),
    [{ grant_type: 'refresh_token', refresh_token: 'first', client_id: 'cli', client_secret: 'shared' }],
  );
  const [{ id_token }] = grants;
  t.same(tokens(), [id_token, id_token]);
  Object.assign(expected.users[0].user['auth-provider'].config, {
    'id-token': id_token,
    'refresh-token': 'second',
  });
  t.strictSame(load(readFileSync(file, 'utf8')), expected);
  t.equal(statSync(file).mode & 0o777, 0o600);
});

t.test('a public client with no token yet, whose issuer is behind HTTPS_PROXY', async (t) => {
  t.intercept(process, 'env', { value: { HTTPS_PROXY: proxies.http } });
  await read(
    expired({
      'idp-issuer-url': `https://${HIDDEN_HOST}:${port}`,
      'idp-certificate-authority': undefined,
      'idp-certificate-authority-data': btoa(authority.cert),
      'client-secret': undefined,
      'id-token': undefined,
    }),
  );
  t.same(tokens(), [grants[0].id_token]);
  t.equal(tunnels[0].target, `${HIDDEN_HOST}:${port}`);
});

t.test('a refresh that fails says why, and leaves the file alone', async (t) => {
  for (const [changes, cause] of [
    [{ 'refresh-token': 'spent' }, /cannot refresh its OIDC token: invalid_grant$/],
    [{ 'refresh-token': undefined }, /has no refresh-token; log in again$/],
    [{ 'client-id': undefined }, /client-id must be set$/],
    [{ 'idp-certificate-authority': undefined }, /cannot refresh its OIDC token: .*certificate/],
  ]) {
    const file = expired(changes);
    const before = readFileSync(file, 'utf8');
    await t.rejects(read(file), cause);
    t.equal(readFileSync(file, 'utf8'), before);
  }
});
