// A certificate that someone else keeps in files.
import { readFile } from 'node:fs/promises';
import { messageOf } from '../../errors.js';
import { certificatesIn, faultOf, type CertificateSource, type Pair } from './pair.js';

/** Rereads by path, which follows the symlink swap of a mounted Secret where a file watch would not. */
export class FileCertificate implements CertificateSource {
  pair?: Pair;

  constructor(
    private readonly certFile: string,
    private readonly keyFile: string,
  ) {}

  /** Throws on a bad pair, and keeps the last good one. */
  async refresh(): Promise<void> {
    try {
      const pair = { cert: await readPem(this.certFile), key: await readPem(this.keyFile) };
      if (pair.cert === this.pair?.cert && pair.key === this.pair.key) return;
      const fault = faultOf(pair, new Date());
      if (fault) throw new Error(fault);
      this.pair = pair;
    } catch (error) {
      throw new Error(
        `cannot use certificate ${this.certFile} with key ${this.keyFile}: ${messageOf(error)}`,
        { cause: error },
      );
    }
  }
}

export async function readClientCa(file: string): Promise<string> {
  try {
    const authorities = certificatesIn(await readPem(file));
    if (authorities.length === 0) throw new Error('it holds no certificate in PEM form');
    return authorities.join('');
  } catch (error) {
    throw new Error(`cannot use client CA ${file}: ${messageOf(error)}`, { cause: error });
  }
}

const readPem = async (file: string): Promise<string> => new TextDecoder().decode(await readFile(file));
