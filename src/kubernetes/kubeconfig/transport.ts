// The agent that reaches a server. client-node makes it, with its certificates and its proxy.
import { Agent, type RequestOptions } from 'node:https';
import { certificateIn, checkPair, pemIn } from './certificates.js';
import type { User } from './kubeconfig-file.js';
import type { ClusterConfig } from './kubeconfig.js';

const TOKEN_ONLY = ['server', 'certificate-authority', 'certificate-authority-data', 'token', 'tokenFile'];

export async function transportTo(cluster: ClusterConfig['cluster'], user: User): Promise<RequestOptions> {
  const plain = cluster.server.startsWith('http:');
  const authority = await pemIn(cluster, 'certificate-authority');
  // Without one, the system's authorities are trusted.
  const ca = authority.text || undefined;
  if (ca || cluster['certificate-authority-data']) certificateIn(authority);
  const isCertified = user['client-certificate'] ?? user['client-certificate-data'];
  if (isCertified) checkPair(await pemIn(user, 'client-certificate'), await pemIn(user, 'client-key'));

  // A pod has just a token and a CA, and is spared the half second and 60 MB that loading client-node costs.
  if (
    !plain &&
    Object.entries({ ...cluster, ...user }).every(([key, set]) => !set || TOKEN_ONLY.includes(key))
  )
    return { ca, agent: new Agent({ ca }) };

  const forLibrary = {
    ...cluster,
    // client-node refuses plain HTTP, as to `kubectl proxy`, without this.
    ...(plain && { 'insecure-skip-tls-verify': true }),
    // A SOCKS proxy resolves the name for kubectl, but for client-node only under this scheme.
    'proxy-url': cluster['proxy-url']?.replace(/^socks5:/, 'socks5h:'),
  };
  // kubectl does not open a key that has no certificate.
  const keyFile = isCertified && user['client-key'];
  const config = new (await import('@kubernetes/client-node')).KubeConfig();
  config.loadFromString(
    JSON.stringify({
      'current-context': 'chosen',
      contexts: [{ name: 'chosen', context: { cluster: 'chosen', user: 'chosen' } }],
      clusters: [{ name: 'chosen', cluster: forLibrary }],
      users: [{ name: 'chosen', user: { ...user, 'client-key': keyFile, password: user.password ?? '' } }],
    }),
  );
  const options: RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  return options;
}
