// Validates a kubeconfig's certificates and keys, since Node's TLS ignores a broken CA, and its errors name no field.
import { createPrivateKey, X509Certificate } from 'node:crypto';
import { readFile } from 'node:fs/promises';
import { messageOf } from '../../errors.js';
import type { Cluster, User } from './kubeconfig-file.js';

export type Certificates = Partial<Record<'ca' | 'cert' | 'key', string>>;

interface Pem {
  /** The kubeconfig's field, as an error message names it. */
  field: string;
  text: string;
}

export async function certificatesOf(cluster: Cluster, user: User): Promise<Certificates> {
  const authority = await pemIn(cluster, 'certificate-authority');
  // Without a CA in the kubeconfig, the default CAs are trusted.
  const ca = authority.text || undefined;
  if (ca || cluster['certificate-authority-data']) certificateIn(authority);
  // kubectl does not open a key that has no certificate.
  if (!user['client-certificate'] && !user['client-certificate-data']) return { ca };
  const [cert, key] = [await pemIn(user, 'client-certificate'), await pemIn(user, 'client-key')];
  checkPair(cert, key);
  return { ca, cert: cert.text, key: key.text };
}

/** Reads the file that `field` names, or else the base64 in `<field>-data`. */
async function pemIn(
  entry: Cluster | User,
  field: 'certificate-authority' | 'client-certificate' | 'client-key',
): Promise<Pem> {
  const [file, data = ''] = [entry[field], entry[`${field}-data`]] as (string | undefined)[];
  if (!file) return { field: `${field}-data, read as base64,`, text: Buffer.from(data, 'base64').toString() };
  const text = await readFile(file, 'utf8').catch((error: unknown) => {
    throw new Error(`cannot read ${field}: ${messageOf(error)}`, { cause: error });
  });
  return { field: `${field} ${file}`, text };
}

const certificateIn = (pem: Pem): X509Certificate =>
  parsed(pem, 'certificate', (text) => new X509Certificate(text));

export function checkPair(certificate: Pem, key: Pem): void {
  if (!certificateIn(certificate).checkPrivateKey(parsed(key, 'key without a passphrase', createPrivateKey)))
    throw new Error(`${key.field} is not the key of the client's certificate`);
}

function parsed<T>({ field, text }: Pem, what: string, parse: (text: string) => T): T {
  try {
    return parse(text);
  } catch (error) {
    throw new Error(`${field} ${text ? `is not a PEM ${what}` : 'is empty or missing'}`, { cause: error });
  }
}
