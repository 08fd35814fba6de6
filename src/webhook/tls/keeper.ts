// Keeps the HTTPS server's certificate, and its client CA, in step with their sources.
import type { Server } from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from 'pino';
import { messageOf } from '../../errors.js';
import { readClientCa } from './files.js';
import { expiryOf, type CertificateSource, type Pair } from './pair.js';

const INTERVAL_MS = 2000;

export class CertificateKeeper {
  expiry?: Date;
  private serving?: { pair: Pair; ca?: string };
  private clientCa?: string;

  constructor(
    private readonly server: Server,
    private readonly source: CertificateSource,
    private readonly clientCaFile: string | undefined,
    private readonly log: Logger,
  ) {}

  /** Why the guard is not ready, or undefined. */
  get problem(): string | undefined {
    return this.source.problem ?? (this.serving ? undefined : 'no certificate is being served');
  }

  async loadClientCa(): Promise<void> {
    if (this.clientCaFile) this.clientCa = await readClientCa(this.clientCaFile);
  }

  async run(signal: AbortSignal): Promise<void> {
    let lastFailure: string | undefined;
    while (!signal.aborted) {
      const results = await Promise.allSettled([this.source.refresh(), this.loadClientCa()]);
      const failure = results
        .flatMap((result) => (result.status === 'rejected' ? messageOf(result.reason) : []))
        .join('; ');
      if (failure && failure !== lastFailure) {
        this.log.error(
          { cause: failure },
          this.serving ? 'keeping the last good certificate' : 'no certificate yet',
        );
      }
      lastFailure = failure;
      this.install();
      await sleep(this.serving ? INTERVAL_MS : INTERVAL_MS / 4, undefined, { ref: false });
    }
  }

  /** Connections that are open keep the certificate that they began with. */
  install(): void {
    const { pair } = this.source;
    if (!pair || (pair === this.serving?.pair && this.clientCa === this.serving.ca)) return;
    this.server.setSecureContext({ ...pair, ca: this.clientCa });
    this.serving = { pair, ca: this.clientCa };
    this.expiry = expiryOf(pair.cert);
    this.log.info({ expires: this.expiry }, 'serving a new certificate');
  }
}
