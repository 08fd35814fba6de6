// Each kubeconfig is given to the real kubectl and to the client. The server must see the same user.
import http from 'node:http';
import t from 'tap';
import { ApiClient } from '../../../../dist/kubernetes/client/client.js';
import { findCluster } from '../../../../dist/kubernetes/kubeconfig/kubeconfig.js';
import { after } from '../../../../dist/deadline.js';
import { CATALOGUE } from '../../../sandbox/programs/catalogue.js';
import { listenOnLoopback } from '../../../sandbox/ports.js';
import { cleanEnv, must, scratchFolder } from '../../../sandbox/processes.js';
import { provide } from '../../../sandbox/programs/programs.js';
import { localApi, READ } from '../../../support/offline/local-api.js';

const { file, port, requests } = await localApi(t);
const { kubectl } = await provide(CATALOGUE.kubernetes);
const plain = http.createServer((request, response) => {
  requests.push({ headers: request.headersDistinct });
  response.setHeader('connection', 'close').end('{}');
});
const PLAIN = `127.0.0.1:${await listenOnLoopback(plain.unref())}`;
const CA = 'certificate-authority: ca.crt';
const apiVersion = 'client.authentication.k8s.io/v1beta1';
file('token', 'filed\n');
file(
  'login',
  `#!/bin/sh\necho '{"apiVersion":"${apiVersion}","kind":"ExecCredential","status":{"token":"'$#$A'"}}'`,
  0o755,
);
const plugin = (fields) => `{exec: {apiVersion: ${apiVersion}, command: ./login, ${fields}}}`;

const kubeconfig = ({
  server = `https://127.0.0.1:${port}`,
  cluster = CA,
  context = 'user: x',
  user = '{token: a}',
  top = '',
  end = '',
}) => `${top}
current-context: x
contexts: [{name: x, context: {cluster: x, ${context}}}]
clusters: [{name: x, cluster: {server: "${server}", ${cluster}}}]
users:
- {name: x, user: ${user}}
${end}`;

for (const [name, parts, authorization, as] of [
  ['no scheme, which is plain HTTP with no credentials', { server: PLAIN }, undefined],
  ['no scheme, and impersonation', { server: PLAIN, user: '{token: a, as: ann}' }, undefined, 'ann'],
  ['a scheme in capitals', { server: `HTTPS://127.0.0.1:${port}` }, 'Bearer a'],
  ['plain HTTP, and a user that is missing', { server: `http://${PLAIN}`, context: 'user: gone' }, undefined],
  ['repeated keys', { top: 'current-context: z\nusers: []', user: '{token: b, token: a}' }, 'Bearer a'],
  [
    'an unused user with empty fields',
    { end: '- {name: z, user: {exec: {command: , env: [{name: A}]}}}' },
    'Bearer a',
  ],
  [
    'entries with no name, or nothing',
    { end: '- {user: {}}', cluster: `${CA}, extensions: [{name: a}, null]` },
    'Bearer a',
  ],
  ['dates', { context: 'user: x, namespace: 2026-01-01', user: '{token: 2026-01-02}' }, 'Bearer 2026-01-02'],
  ['yes for true', { cluster: 'insecure-skip-tls-verify: yes' }, 'Bearer a'],
  ['tags', { user: '{token: !!binary YQ==, as: !ours ann}' }, 'Bearer a', 'ann'],
  ['a merge', { top: 'shared: &shared {token: a}', user: '{<<: *shared}' }, 'Bearer a'],
  ['empty fields', { user: '{token: a, as: "", as-groups: , tokenFile: "", exec: }' }, 'Bearer a'],
  ['an empty extra', { user: '{token: a, as: ann, as-user-extra: {scopes: }}' }, 'Bearer a', 'ann'],
  [
    'a plugin with empty fields',
    { user: plugin('args: [null], env: [{name: A}], interactiveMode: "", provideClusterInfo: on') },
    'Bearer 1',
  ],
  ['a token and its file', { user: '{token: a, tokenFile: token}' }, 'Bearer filed'],
  ['a token whose file is missing', { user: '{token: a, tokenFile: gone}' }, 'Bearer a'],
  ['a missing key with no certificate', { user: '{token: a, client-key: gone}' }, 'Bearer a'],
  ['a name with no password', { user: '{username: ann}' }, `Basic ${btoa('ann:')}`],
]) {
  t.test(name, async (t) => {
    const path = file('kubeconfig', kubeconfig(parts));
    // Should kubectl find no cluster in the file, it must not try its default address.
    const env = { PATH: cleanEnv.PATH, HOME: scratchFolder(), KUBERNETES_MASTER: `http://${PLAIN}` };
    await must(kubectl, ['--kubeconfig', path, 'get', '--raw', '/version'], { env });
    await new ApiClient(findCluster({ kubeconfig: path }, {})).send(READ, after(60_000));
    t.strictSame(
      requests.map(({ headers }) => [headers.authorization?.[0], headers['impersonate-user']?.[0]]),
      Array(2).fill([authorization, as]),
    );
  });
}
