import { writeFileSync } from 'node:fs';
import path from 'node:path';
import t from 'tap';
import { findCluster } from '../../../dist/kubernetes/kubeconfig/kubeconfig.js';
import { scratchFolder } from '../../sandbox/processes.js';

const folder = scratchFolder();
function file(name, text) {
  writeFileSync(path.join(folder, name), text);
  return path.join(folder, name);
}
const config = (name, server = `https://${name}.test`) => `current-context: ${name}
contexts: [{name: ${name}, context: {cluster: c, user: u, namespace: games}}]
clusters: [{name: c, cluster: {server: "${server}", certificate-authority: ca.crt}}]
users: [{name: u, user: {tokenFile: token}}]
`;
const IN_POD = { KUBERNETES_SERVICE_HOST: 'fd00::1', KUBERNETES_SERVICE_PORT: '6443' };

t.test('the flag beats KUBECONFIG, which beats the pod', async (t) => {
  const env = { ...IN_POD, KUBECONFIG: file('env', config('env')) };
  t.equal(findCluster({ kubeconfig: file('flag', config('flag')) }, env).context, 'flag');
  t.same(findCluster({}, env), {
    context: 'env',
    namespace: 'games',
    cluster: { server: 'https://env.test', 'certificate-authority': path.join(folder, 'ca.crt') },
    user: { tokenFile: path.join(folder, 'token') },
  });
  t.match(findCluster({}, { ...IN_POD, KUBECONFIG: path.join(folder, 'missing') }), {
    cluster: { server: 'https://[fd00::1]:6443' },
    user: { tokenFile: '/var/run/secrets/kubernetes.io/serviceaccount/token' },
  });
});

t.test('a byte order mark gives the encoding', async (t) => {
  const text = `\ufeff${config('größe', 'https://a.test').replaceAll('\n', '\r\n')}`;
  for (const bytes of [
    Buffer.from(text),
    Buffer.from(text, 'utf16le'),
    Buffer.from(text, 'utf16le').swap16(),
  ])
    t.match(findCluster({ kubeconfig: file('marked', bytes) }, {}), { context: 'größe', namespace: 'games' });
});

t.test('among several files the first to say a thing wins', async (t) => {
  const KUBECONFIG = [file('empty', ''), file('a', config('a')), file('b', config('2024'))].join(
    path.delimiter,
  );
  t.equal(findCluster({}, { KUBECONFIG }).context, 'a');
  t.equal(findCluster({ context: '2024' }, { KUBECONFIG }).cluster.server, 'https://a.test');
});

t.test('a bad file is named with its fault, and never quoted', async (t) => {
  const fails = (text, cause) =>
    t.throws(() => findCluster({ kubeconfig: file('bad', text) }, IN_POD), cause);
  fails(
    'users:\n  - token: secret\n bad: [',
    /^cannot use kubeconfig \S+bad: bad indentation[a-z ]* on line 3$/,
  );
  fails('clusters: 5', /clusters: .*expected array/);
  fails('just text', /top level/);
  fails('', /has no current-context/);
  fails(config('x', 'ftp://x.test'), /no cluster with an http\(s\) server/);
  fails(
    config('x').replace('tokenFile: token', 'token: [secret]'),
    /user "u": token: .*expected string, received array$/,
  );
  fails(
    config('x').replace('tokenFile: token', 'auth-provider: {name: gcp}'),
    /auth-provider gcp.*exec plugin$/,
  );
  fails(config('x').replace('name: u', 'name: v'), /no user "u"/);
  t.throws(() => findCluster({ kubeconfig: path.join(folder, 'missing') }, {}), /ENOENT/);
});
