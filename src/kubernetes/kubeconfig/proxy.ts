// Chooses a proxy from the environment as kubectl does. The libraries for this follow curl or npm: they
// match no CIDR range, or proxy loopback.
import { BlockList, isIP } from 'node:net';

const LOOPBACK = ['127.0.0.0/8', '::1'];

export function proxyFor(address: string, env: NodeJS.ProcessEnv = process.env): string | undefined {
  const read = (name: string): string => env[name] || env[name.toLowerCase()] || '';
  const url = new URL(address);
  const [variable, usualPort] = url.protocol === 'https:' ? ['HTTPS_PROXY', '443'] : ['HTTP_PROXY', '80'];
  const host = unbracketed(url.hostname);
  const proxy = read(variable);
  const exempts = (entry: string): boolean => covers(entry.trim().toLowerCase(), host, url.port || usualPort);
  if (!proxy || host === 'localhost' || [...LOOPBACK, ...read('NO_PROXY').split(',')].some(exempts))
    return undefined;

  const whole = proxy.includes('://') ? proxy : `http://${proxy}`;
  // The error does not quote the URL, which may hold a password.
  if (!/^(https?|socks5h?):/.test(whole) || !URL.canParse(whole))
    throw new Error(`${variable} is not an http, https or socks5 URL`);
  return whole;
}

function covers(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network) return inRange(host, network, Number(bits));

  const [, name = entry, onlyPort = port] = /^(\[.+\]|[^:]+):(\d+)$/.exec(entry) ?? [];
  if (!name || onlyPort !== port) return false;
  if (isIP(host)) return inRange(host, unbracketed(name));
  // With a leading dot, or "*.", an entry leaves out the domain itself.
  return /^\*?\./.test(name) ? host.endsWith(name.replace('*', '')) : `.${host}`.endsWith(`.${name}`);
}

function inRange(host: string, network: string, bits?: number): boolean {
  const [family, allBits] = isIP(network) === 6 ? (['ipv6', 128] as const) : (['ipv4', 32] as const);
  if (!isIP(network) || (bits ?? 0) > allBits) return false;
  const range = new BlockList();
  range.addSubnet(network, bits ?? allBits, family);
  return range.check(host, family);
}

const unbracketed = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');
