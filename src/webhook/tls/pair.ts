import { createPrivateKey, X509Certificate } from 'node:crypto';
import { createSecureContext } from 'node:tls';

/** A certificate (or a chain, leaf first) and its private key, in PEM. */
export interface Pair {
  cert: string;
  key: string;
}

/** Where the served certificate comes from. */
export interface CertificateSource {
  /** Looks for changes once. It is called every few seconds. */
  refresh(): Promise<void>;
  /** The pair to serve, once there is one. */
  readonly pair?: Pair;
  /** Why the API server would not accept the certificate, if it would not. */
  readonly problem?: string;
}

export const expiryOf = (cert: string): Date => new Date(new X509Certificate(cert).validTo);

/** Why the pair is unusable at that time, or undefined. `node:crypto` reads ECDSA, which node-forge cannot. */
export function faultOf(pair: Pair, at: Date): string | undefined {
  const certificate = attempt(() => new X509Certificate(pair.cert));
  if (!certificate) return 'the certificate is not in PEM form';
  const key = attempt(() => createPrivateKey(pair.key));
  if (!key) return 'the key is not an unencrypted private key in PEM form';
  if (!certificate.checkPrivateKey(key)) return 'the key does not belong to the certificate';
  if (at > new Date(certificate.validTo)) return `the certificate expired on ${certificate.validTo}`;
  if (!attempt(() => createSecureContext(pair)))
    return 'the chain is damaged, or the key is too weak for TLS';
  return undefined;
}

/** The readable certificates in a PEM bundle. */
export function certificatesIn(bundle: string): X509Certificate[] {
  const blocks = bundle.match(/-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g) ?? [];
  return blocks.flatMap((block) => attempt(() => new X509Certificate(block)) ?? []);
}

export function trusts(bundle: string, cert: string): boolean {
  const leaf = new X509Certificate(cert);
  return certificatesIn(bundle).some((authority) => leaf.verify(authority.publicKey));
}

function attempt<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}
