import {
  appendFileSync,
  existsSync,
  lstatSync,
  readFileSync,
  statSync,
  symlinkSync,
  utimesSync,
} from 'node:fs';
import fs from 'node:fs/promises';
import { syncBuiltinESMExports } from 'node:module';
import { text } from 'node:stream/consumers';
import { load } from 'js-yaml';
import t from 'tap';
import { ApiClient } from '../../../dist/kubernetes/client/client.js';
import { findCluster } from '../../../dist/kubernetes/kubeconfig/kubeconfig.js';
import { after } from '../../../dist/deadline.js';
import { HIDDEN_HOST, localApi, READ } from '../../support/offline/local-api.js';

const {
  kubeconfig,
  file: write,
  port: apiPort,
  serve,
  tokens,
  tunnels,
  proxies,
  authority,
} = await localApi(t);

function idToken(iss, seconds) {
  const now = Math.floor(Date.now() / 1000);
  const parts = [
    { alg: 'RS256' },
    { iss, aud: 'cli', sub: 'ann', iat: now, exp: now + seconds },
    'signature',
  ];
  return parts.map((part) => Buffer.from(JSON.stringify(part)).toString('base64url')).join('.');
}

/** `asked` has each request for a token. `quirks` say how this issuer differs from the usual one. */
const [grants, asked] = [[], []];
let quirks;
t.beforeEach(() => {
  grants.length = asked.length = 0;
  quirks = {};
});
const port = await serve(async (request, response) => {
  const issuer = `https://${request.headers.host}`;
  const reply = (status, body) =>
    response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(body));
  if (request.url === '/.well-known/openid-configuration')
    return reply(200, { issuer, token_endpoint: `${issuer}/token`, ...quirks.discovery });
  const form = Object.fromEntries(new URLSearchParams(await text(request)));
  const basic = request.headers.authorization && atob(request.headers.authorization.slice('Basic '.length));
  asked.push(basic ? 'basic' : 'post');
  if (quirks.only && quirks.only !== asked.at(-1)) return reply(401, { error: 'invalid_client' });
  if (quirks.status) return reply(quirks.status, {});
  if (form.refresh_token !== 'first' || grants.length > 0) return reply(400, { error: 'invalid_grant' });
  const id_token = idToken(issuer, 3600);
  grants.push({ form, basic, id_token });
  quirks.meanwhile?.();
  return reply(200, {
    token_type: 'bearer',
    access_token: 'unused',
    refresh_token: 'second',
    id_token,
    ...quirks.answer,
  });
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
    grants.map(({ form, basic }) => [form, basic]),
    [[{ grant_type: 'refresh_token', refresh_token: 'first' }, 'cli:shared']],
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
    t.notOk(existsSync(`${file}.agones-guard`));
  }
});

const savedIn = (file) => load(readFileSync(file, 'utf8')).users[0].user['auth-provider'].config;

for (const [name, given, expected] of [
  ['wants HTTP Basic', { only: 'basic' }, ['basic']],
  ['wants the secret in the form', { only: 'post' }, ['basic', 'post']],
  [
    'says that it does',
    { only: 'post', discovery: { token_endpoint_auth_methods_supported: ['client_secret_post'] } },
    ['post'],
  ],
  ['goes by another name', { discovery: { issuer: 'https://other.test' } }, ['basic']],
]) {
  t.test(`an issuer that ${name}`, async (t) => {
    quirks = given;
    await read(expired({ 'client-secret': 'a:b+c' }));
    const [{ form, basic, id_token }] = grants;
    t.same([asked, tokens()], [expected, [id_token]]);
    t.equal(basic ?? form.client_secret, basic ? 'cli:a%3Ab%2Bc' : 'a:b+c');
  });
}

t.test('a refresh token that may be spent is not sent again, and never without TLS', async (t) => {
  await t.rejects(read(expired({ 'refresh-token': 'spent' })), /invalid_grant$/);
  quirks = { status: 502 };
  await t.rejects(read(expired()), /HTTP 502$/);
  quirks = { discovery: { token_endpoint: `http://127.0.0.1:${port}/token` } };
  await t.rejects(read(expired()), /without TLS$/);
  t.same(asked, ['basic', 'basic']);
});

t.test('runs at the same time spend the refresh token once', async (t) => {
  const file = expired();
  await Promise.all([read(file), read(file), read(file)]);
  t.same([asked.length, tokens()], [1, Array(3).fill(grants[0].id_token)]);
});

t.test('the new refresh token is saved even if no id_token came with it', async (t) => {
  quirks = { answer: { id_token: undefined } };
  const file = expired();
  await t.rejects(read(file), /sent no id_token$/);
  t.equal(savedIn(file)['refresh-token'], 'second');
});

t.test('the old refresh token stays if no new one came', async (t) => {
  quirks = { answer: { refresh_token: undefined } };
  const file = expired();
  await read(file);
  t.match(savedIn(file), { 'refresh-token': 'first', 'id-token': grants[0].id_token });
});

t.test('the file is replaced whole, behind its link, with an edit made meanwhile', async (t) => {
  const file = expired();
  symlinkSync(file, `${file}.link`);
  utimesSync(write('kubeconfig.agones-guard', 'of a run that was killed'), 0, 0);
  const { ino } = statSync(file);
  quirks = { meanwhile: () => appendFileSync(file, '\n# edited') };
  await read(`${file}.link`);
  t.ok(lstatSync(`${file}.link`).isSymbolicLink());
  t.not(statSync(file).ino, ino, 'it was not written in place');
  t.match(readFileSync(file, 'utf8'), /"second".*\n# edited$/);
  t.notOk(existsSync(`${file}.agones-guard`));
});

t.test('a file that is mounted on its own, and so cannot be replaced, still gets the tokens', async (t) => {
  const { rename } = fs;
  const use = (replacement) => {
    fs.rename = replacement;
    syncBuiltinESMExports();
  };
  use(() => Promise.reject(Object.assign(new Error('busy'), { code: 'EBUSY' })));
  const file = expired();
  const { ino } = statSync(file);
  await read(file).finally(() => use(rename));
  t.same(
    [savedIn(file)['refresh-token'], statSync(file).ino, existsSync(`${file}.agones-guard`)],
    ['second', ino, false],
  );
});

const laidOut = (lines) => `# Ask ops before you change this.
current-context:   x
contexts: [{name: x, context: {cluster: x, user: x}}]

clusters:
    - name: x   # production
      cluster: {server: 'https://127.0.0.1:${apiPort}', certificate-authority: ca.crt}
users:
- name: first
  user: {auth-provider: {name: oidc, config: {idp-issuer-url: other, id-token: &old old, refresh-token: first}}}
- name: x
  user:
    auth-provider:
      name: oidc
      config:
        client-id: cli
        idp-issuer-url: ${ISSUER}
        idp-certificate-authority: ca.crt
${lines.map((line) => `        ${line}`).join('\n')}
# The end.
`;
const SAVED = ['id-token: ID', 'refresh-token: second'];
const onWindows = (source) => `\ufeff---\n---\n${source}---\n`.replaceAll('\n', '\r\n');
for (const [name, before, expected, save = String, refresh_token = 'second'] of [
  ['comments', ['id-token:  old # mine', '', 'refresh-token: first'], ['id-token:  ID # mine', '', SAVED[1]]],
  ['quotes', ['id-token: "old"', "refresh-token: 'first'"], ['id-token: "ID"', "refresh-token: 'second'"]],
  ['no id-token', ['refresh-token: first'], SAVED],
  ['an empty id-token', ['id-token:', 'refresh-token: first'], SAVED],
  [
    'an empty id-token and a comment',
    ['id-token: # mine', 'refresh-token: first'],
    ['id-token: ID # mine', SAVED[1]],
  ],
  ['a folded id-token', ['id-token: >-', '  old', 'refresh-token: first'], SAVED],
  ['an id-token by alias', ['id-token: *old', 'refresh-token: first'], SAVED],
  ['a repeated key', ['id-token: a', 'id-token: b', 'refresh-token: first'], ['id-token: a', ...SAVED]],
  ['merged tokens', ['<<:', '  refresh-token: first'], ['<<:', ...SAVED.map((line) => `  ${line}`)]],
  ['a BOM, CRLF and blank documents', ['refresh-token: first'], SAVED, onWindows],
  [
    'a token that needs quotes',
    ['refresh-token: first'],
    [SAVED[0], 'refresh-token: "a: #$&"'],
    String,
    'a: #$&',
  ],
]) {
  t.test(`only the tokens change in a file with ${name}`, async (t) => {
    quirks = { answer: { refresh_token } };
    const file = write('laid-out', save(laidOut(before)));
    await read(file);
    t.equal(readFileSync(file, 'utf8').replace(grants[0].id_token, 'ID'), save(laidOut(expected)));
  });
}

t.test('where the tokens could not be saved, the refresh token is not spent', async (t) => {
  const source = laidOut(['<<: {refresh-token: first}', 'id-token: old']);
  const file = write('laid-out', source);
  await t.rejects(read(file), /run kubectl once to refresh it$/);
  t.same([asked, readFileSync(file, 'utf8')], [[], source]);
});
