// Makes certificates. Keys come from `node:crypto`, which does not block the event loop.
import { generateKeyPair, randomBytes } from 'node:crypto';
import { isIP } from 'node:net';
import { promisify } from 'node:util';
import type { Pair } from './pair.js';

export const DAY_MS = 86_400_000;
/** Certificates start this much early, for an API server whose clock is behind. */
export const BACKDATE_MS = 3_600_000;

export function issueAuthority(now: Date, days: number): Promise<Pair> {
  return issue(`agones-guard-ca-${randomBytes(4).toString('hex')}`, now, days, [
    { name: 'basicConstraints', critical: true, cA: true, pathLenConstraint: 0 },
    { name: 'keyUsage', critical: true, keyCertSign: true },
    { name: 'subjectKeyIdentifier' },
  ]);
}

export function issueLeaf(
  authority: Pair,
  hosts: string[],
  now: Date,
  days: number,
  usage = 'serverAuth',
): Promise<Pair> {
  const extensions = [
    { name: 'basicConstraints', critical: true, cA: false },
    { name: 'keyUsage', critical: true, digitalSignature: true, keyEncipherment: true },
    { name: 'extKeyUsage', [usage]: true },
    {
      name: 'subjectAltName',
      altNames: hosts.map((host) => (isIP(host) ? { type: 7, ip: host } : { type: 2, value: host })),
    },
  ];
  return issue('agones-guard', now, days, extensions, authority);
}

async function issue(
  commonName: string,
  now: Date,
  days: number,
  extensions: object[],
  authority?: Pair,
): Promise<Pair> {
  // Loaded on demand: most replicas never issue anything.
  const [{ default: forge }, { publicKey, privateKey }] = await Promise.all([
    import('node-forge'),
    promisify(generateKeyPair)('rsa', {
      modulusLength: 2048,
      publicKeyEncoding: { type: 'spki', format: 'pem' },
      privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
    }),
  ]);
  const { pki } = forge;
  const certificate = pki.createCertificate();
  const subject = [{ name: 'commonName', value: commonName }];
  certificate.publicKey = pki.publicKeyFromPem(publicKey);
  // Go rejects a negative or zero-padded serial number, so the first byte is fixed.
  certificate.serialNumber = `01${randomBytes(16).toString('hex')}`;
  certificate.validity.notBefore = new Date(now.getTime() - BACKDATE_MS);
  certificate.validity.notAfter = new Date(now.getTime() + days * DAY_MS);
  certificate.setSubject(subject);
  certificate.setIssuer(authority ? pki.certificateFromPem(authority.cert).subject.attributes : subject);
  certificate.setExtensions(extensions);
  certificate.sign(pki.privateKeyFromPem(authority?.key ?? privateKey), forge.md.sha256.create());
  return { cert: pki.certificateToPem(certificate).replaceAll('\r\n', '\n'), key: privateKey };
}
