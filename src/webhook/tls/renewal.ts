// What the certificate Secret should hold at a given time.
import { X509Certificate } from 'node:crypto';
import { BACKDATE_MS, DAY_MS, issueAuthority, issueLeaf } from './issue.js';
import { certificatesIn, faultOf, trusts, type Pair } from './pair.js';

const AUTHORITY_DAYS = 3650;
const LEAF_DAYS = 365;
const RENEW_LEAF_DAYS = 120;
/** More than a leaf's life, so that no leaf outlives its CA. */
const RENEW_AUTHORITY_DAYS = 400;
/** How long a replaced CA stays trusted. Replicas move to the new one within seconds. */
const OVERLAP_MS = DAY_MS;
const MAX_AUTHORITIES = 5;

/** Format 1 of the Secret. `ca.crt` holds the signing CA, and then those that it replaces. */
export interface Keys {
  'ca.crt': string;
  'ca.key': string;
  'tls.crt': string;
  'tls.key': string;
}

export const leafOf = (keys: Keys): Pair => ({ cert: keys['tls.crt'], key: keys['tls.key'] });

/**
 * Replaces each key pair that is broken or expires soon. `trusted` is the webhook's present caBundle: other
 * replicas may still serve under it after the Secret has been lost.
 */
export async function renewed(stored: Keys, trusted: string, host: string, now: Date): Promise<Keys> {
  const later = (days: number): Date => new Date(now.getTime() + days * DAY_MS);
  const signer = certificatesIn(stored['ca.crt'])[0];
  let authority: Pair = { cert: signer?.toString() ?? '', key: stored['ca.key'] };
  let replaced = stored['ca.crt'];

  if (!signer?.ca || faultOf(authority, later(RENEW_AUTHORITY_DAYS))) {
    authority = await issueAuthority(now, AUTHORITY_DAYS);
    replaced += trusted;
  } else if (now.getTime() > Date.parse(signer.validFrom) + BACKDATE_MS + OVERLAP_MS) {
    replaced = '';
  }

  let leaf = leafOf(stored);
  if (
    faultOf(leaf, later(RENEW_LEAF_DAYS)) ||
    !trusts(authority.cert, leaf.cert) ||
    !new X509Certificate(leaf.cert).checkHost(host)
  ) {
    leaf = await issueLeaf(authority, [host], now, LEAF_DAYS);
  }
  const bundle = new Set([authority.cert, ...certificatesIn(replaced).map(String)]);
  return {
    'ca.crt': [...bundle].slice(0, MAX_AUTHORITIES).join(''),
    'ca.key': authority.key,
    'tls.crt': leaf.cert,
    'tls.key': leaf.key,
  };
}
