import { createPrivateKey, X509Certificate } from 'node:crypto';
import t from 'tap';
import { after } from '../../../dist/deadline.js';
import { issueLeaf } from '../../../dist/webhook/tls/issue.js';
import { HIDDEN_HOST, localApi, READ } from '../../support/offline/local-api.js';

const { client, file, authority, requests, proxies, port } = await localApi(t);
const { cert, key } = await issueLeaf(authority, ['ann'], new Date(), 1, 'clientAuth');
const GOOD = { 'certificate-authority': authority.cert, 'client-certificate': cert, 'client-key': key };
const base64 = (content) => Buffer.from(content).toString('base64');

/** Every field is good, and given as data, but for `changes`. */
function clientWith(changes) {
  const data = Object.entries(GOOD).map(([field, pem]) => [
    `${field}-data`,
    field in changes ? '' : base64(pem),
  ]);
  const all = Object.entries({ 'certificate-authority': '', ...Object.fromEntries(data), ...changes });
  const part = (start) => Object.fromEntries(all.filter(([field]) => field.startsWith(start)));
  return client(part('client-'), part('certificate-'));
}
const faultOf = (api) => api.credentials.session().then(String, (error) => error.message);
const FROM = 'cannot get credentials from the kubeconfig: ';

for (const [field, pem] of Object.entries(GOOD)) {
  t.test(`a bad ${field} is named, and never quoted`, async (t) => {
    const isKey = field === 'client-key';
    const fault = `is not a PEM ${isKey ? 'key without a passphrase' : 'certificate'}`;
    const locked = { format: 'pem', type: 'pkcs8', cipher: 'aes-128-cbc', passphrase: 'a' };
    const others = isKey ? [cert, createPrivateKey(key).export(locked)] : [key, new X509Certificate(pem).raw];
    for (const content of ['secret', pem.slice(0, 300), base64(pem), ...others]) {
      const path = file('bad', content);
      t.equal(await faultOf(clientWith({ [field]: path })), `${FROM}${field} ${path} ${fault}`);
    }
    for (const data of [base64('secret'), base64(pem).slice(0, 400), pem, 'DATA+OMITTED', 'REDACTED'])
      t.equal(
        await faultOf(clientWith({ [`${field}-data`]: data })),
        `${FROM}${field}-data, read as base64, ${fault}`,
      );
    t.match(await faultOf(clientWith({ [field]: 'gone' })), `cannot read ${field}: ENOENT`);
  });
}

t.test('a certificate needs its own key', async (t) => {
  t.match(await faultOf(clientWith({ 'client-key-data': '' })), /client-key-data.* is empty or missing$/);
  t.match(
    await faultOf(clientWith({ 'client-key': file('other', authority.key) })),
    /client-key \S+other is not the key of the client's certificate$/,
  );
});

t.test("a plugin's certificate is blamed on the plugin, and the cluster's authority is not", async (t) => {
  const plugin = (status) => ({ exec: { command: 'echo', args: [JSON.stringify({ status })] } });
  t.equal(
    await faultOf(client(plugin({ clientCertificateData: 'secret', clientKeyData: key }))),
    `${FROM}exec plugin echo: its clientCertificateData is not a PEM certificate`,
  );
  t.equal(
    await faultOf(
      client(plugin({ token: 'a' }), { 'certificate-authority': '', 'certificate-authority-data': 'YQ==' }),
    ),
    `${FROM}certificate-authority-data, read as base64, is not a PEM certificate`,
  );
});

t.test('a bundle, comments, CRLF, wrapped base64 and one file for both all work', async (t) => {
  const both = file('both.pem', `Bag Attributes\n${key}${cert}`);
  const bundle = `# ours\r\n${cert}${authority.cert}`;
  for (const changes of [
    { 'client-certificate': both, 'client-key': both },
    { 'certificate-authority-data': base64(bundle).replace(/.{76}/g, '$&\n') },
  ])
    await clientWith(changes).send(READ, after(60_000));
  t.same(
    requests.map(({ certified }) => certified),
    [true, true],
  );
});

for (const [route, proxy] of [
  ['directly'],
  ['through HTTP', `http://${proxies.http}`],
  ['through SOCKS', `socks5://${proxies.socks}`],
]) {
  t.test(`the server is verified, and the client is certified, ${route}`, async (t) => {
    const user = { 'client-certificate-data': base64(cert), 'client-key-data': base64(key) };
    // The SOCKS proxy here takes only names.
    const server = proxy && { server: `https://${HIDDEN_HOST}:${port}`, 'proxy-url': proxy };
    const read = (cluster) => client(user, { ...server, ...cluster }).send(READ, after(60_000));
    await t.rejects(read({ 'certificate-authority': '' }), /certificate/);
    await t.rejects(read({ 'tls-server-name': 'other.test' }), /other.test. is not in the cert's altnames/);
    await read({ 'tls-server-name': HIDDEN_HOST });
    await read({ 'certificate-authority': '', 'insecure-skip-tls-verify': true });
    t.same(
      requests.map(({ certified }) => certified),
      [true, true],
    );
  });
}
