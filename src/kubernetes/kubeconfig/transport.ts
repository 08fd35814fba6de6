// The agent that reaches the API server, directly or through a proxy.
import http from 'node:http';
import https from 'node:https';
import type { Certificates } from './certificates.js';
import type { ClusterConfig } from './kubeconfig.js';

export async function agentTo(
  cluster: ClusterConfig['cluster'],
  { ca, cert, key }: Certificates,
): Promise<http.Agent> {
  const { server, 'proxy-url': proxy, 'tls-server-name': servername } = cluster;
  const isHttp = server.startsWith('http:');
  const skipTLSVerify = isHttp || Boolean(cluster['insecure-skip-tls-verify']);
  // Only a proxy needs client-node, which takes half a second and 60 MB to load.
  if (!proxy)
    return new (isHttp ? http : https).Agent({
      ca,
      cert,
      key,
      servername,
      rejectUnauthorized: !skipTLSVerify,
    });

  const [caData, certData, keyData] = [ca, cert, key].map(
    (pem) => pem && Buffer.from(pem).toString('base64'),
  );
  // kubectl lets a SOCKS proxy resolve host names. client-node does that only with the scheme socks5h.
  const proxyUrl = proxy.replace(/^socks5:/, 'socks5h:');
  const config = new (await import('@kubernetes/client-node')).KubeConfig();
  config.loadFromClusterAndUser(
    { name: 'chosen', server, proxyUrl, caData, skipTLSVerify, tlsServerName: servername },
    { name: 'chosen', certData, keyData },
  );
  const options: https.RequestOptions = {};
  await config.applyToHTTPSOptions(options);
  return options.agent as http.Agent;
}
