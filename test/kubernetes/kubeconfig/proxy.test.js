import t from 'tap';
import { findCluster } from '../../../dist/kubernetes/kubeconfig/kubeconfig.js';
import { proxyFor } from '../../../dist/kubernetes/kubeconfig/proxy.js';
import { after } from '../../../dist/deadline.js';
import { HIDDEN_HOST, localApi, READ } from '../../support/offline/local-api.js';

const { client, port, proxies, tunnels, tokens } = await localApi(t);
const PROXY = 'http://proxy.test:3128';

t.test('NO_PROXY', async (t) => {
  for (const [NO_PROXY, direct, proxied] of [
    ['', ['localhost', '127.0.0.1', '127.8.0.1:6443', '[::1]'], ['a.test', '10.0.0.1']],
    ['*', ['a.test', '10.0.0.1'], []],
    ['a.test', ['a.test', 'b.a.test:6443'], ['ba.test']],
    ['.a.test', ['b.a.test'], ['a.test']],
    ['*.a.test', ['b.a.test'], ['a.test']],
    [' B.test , a.test:443,', ['b.test', 'a.test'], ['a.test:6443', 'c.test.']],
    ['10.0.0.0/8,fd00::/8', ['10.1.2.3', '[fd00::1]'], ['11.0.0.1', '[fe00::1]', 'a.test']],
    ['10.0.0.1:6443,fd00:0::1,[fd00::2]:443', ['10.0.0.1:6443', '[fd00::1]', '[fd00::2]'], ['10.0.0.1']],
    ['0.1,10.0.0.0/99,a/8', [], ['10.0.0.1']],
  ]) {
    const isProxied = (host) => proxyFor(`https://${host}`, { HTTPS_PROXY: PROXY, NO_PROXY });
    t.same([...direct, ...proxied].filter(isProxied), proxied, `"${NO_PROXY}"`);
  }
});

t.test('which variable counts', async (t) => {
  const other = 'http://other.test';
  t.equal(proxyFor('https://a.test', { HTTPS_PROXY: PROXY, https_proxy: other }), PROXY);
  t.equal(proxyFor('https://a.test', { https_proxy: 'proxy.test:3128' }), PROXY);
  t.equal(proxyFor('https://a.test', { https_proxy: PROXY, no_proxy: 'a.test' }), undefined);
  t.equal(proxyFor('https://a.test', { HTTP_PROXY: other, ALL_PROXY: other }), undefined);
  t.equal(proxyFor('http://a.test', { HTTP_PROXY: PROXY, HTTPS_PROXY: other }), PROXY);
  for (const HTTPS_PROXY of ['ftp://proxy.test', 'http://me:secret@'])
    t.throws(
      () => proxyFor('https://a.test', { HTTPS_PROXY }),
      /^HTTPS_PROXY is not an http, https or socks5 URL$/,
    );
});

const target = `${HIDDEN_HOST}:${port}`;
const hidden = { server: `https://${target}` };
for (const [name, cluster, env, expected] of [
  [
    'HTTPS_PROXY, with its login',
    hidden,
    { HTTPS_PROXY: `http://me:pass@${proxies.http}` },
    [{ target, login: `Basic ${btoa('me:pass')}` }],
  ],
  [
    'a SOCKS proxy, which resolves the name',
    hidden,
    { HTTPS_PROXY: `socks5://${proxies.socks}` },
    [{ target }],
  ],
  [
    'proxy-url, which beats the variables',
    { ...hidden, 'proxy-url': `socks5://${proxies.socks}` },
    { HTTPS_PROXY: proxies.http, NO_PROXY: '*' },
    [{ target }],
  ],
  ['no proxy, to loopback', {}, { HTTPS_PROXY: proxies.http }, []],
]) {
  t.test(`two calls share a connection through ${name}`, async (t) => {
    const api = client({ token: 'a' }, cluster, env);
    for (const call of [READ, READ]) await api.send(call, after(60_000));
    t.strictSame([tunnels, tokens()], [expected, ['a', 'a']]);
  });
}

t.test("a pod's own cluster is never proxied", async (t) => {
  const env = { KUBECONFIG: 'missing', KUBERNETES_SERVICE_HOST: HIDDEN_HOST, HTTPS_PROXY: PROXY };
  t.same(Object.keys(findCluster({}, env).cluster), ['server', 'certificate-authority']);
});
