// The guard's own certificate. It is stored in a Secret, which every replica serves from and copies to the caBundles.
import { isDeepStrictEqual } from 'node:util';
import { hasStatus } from '../../kubernetes/client/call.js';
import { after, timeLeft, type Deadline } from '../../deadline.js';
import { CERTIFICATE_SECRET, GUARD } from '../../names.js';
import { guardMutations } from '../../kubernetes/guard/configuration.js';
import type { OwnObjects, StoredSecret } from '../../kubernetes/guard/own-objects.js';
import { faultOf, trusts, type CertificateSource, type Pair } from './pair.js';
import { leafOf, renewed, type Keys } from './renewal.js';

const FORMAT = 1;
/** API servers learn of a new caBundle through a watch, so a new leaf waits this long to be served. */
const SETTLE_MS = 3000;

export class SelfManagedCertificate implements CertificateSource {
  pair?: Pair;
  problem?: string = 'no certificate has been issued yet';
  private next?: { cert: string; from: Deadline };

  constructor(
    private readonly objects: OwnObjects,
    private readonly namespace: string,
    private readonly clock: () => Date = () => new Date(),
  ) {}

  async refresh(): Promise<void> {
    // A conflict means that another replica got there first, so its work is read back.
    for (let attempt = 1; ; attempt++) {
      try {
        await this.reconcile();
        return;
      } catch (error) {
        if (!hasStatus(error, 409) || attempt === 3) throw error;
      }
    }
  }

  private async reconcile(): Promise<void> {
    // The configurations are read before the Secret, so a replica can never write an older bundle over a newer one.
    const [configuration, mutating] = await Promise.all([
      this.objects.configuration(),
      this.objects.configuration(guardMutations),
    ]);
    const secret = await this.objects.secret();
    const bundles = configuration?.webhooks.map(({ caBundle }) => caBundle) ?? [];
    const served = this.pair;
    const stillTrusted = served !== undefined && bundles.every((bundle) => trusts(bundle, served.cert));
    if (served && !stillTrusted) this.problem = 'the caBundle does not trust the certificate';

    const keys = await this.upToDate(secret, bundles.join(''));
    if (!configuration) {
      this.problem = `the ValidatingWebhookConfiguration ${GUARD} does not exist`;
      throw new Error(this.problem);
    }
    if (bundles.some((bundle) => bundle !== keys['ca.crt']))
      await this.objects.setCaBundle(configuration, keys['ca.crt']);
    this.adopt(keys);
    this.problem = undefined;
    if (!mutating) throw new Error(`the MutatingWebhookConfiguration ${GUARD} does not exist`);
    if (mutating.webhooks.some(({ caBundle }) => caBundle !== keys['ca.crt']))
      await this.objects.setCaBundle(mutating, keys['ca.crt'], guardMutations);
  }

  private async upToDate(secret: StoredSecret | undefined, trusted: string): Promise<Keys> {
    const text = (key: keyof Keys): string => secret?.data[key] ?? '';
    const stored = {
      'ca.crt': text('ca.crt'),
      'ca.key': text('ca.key'),
      'tls.crt': text('tls.crt'),
      'tls.key': text('tls.key'),
    };

    // Stored data must still open after a rollback: a later release's Secret is served while usable, and never
    // rewritten.
    if (secret && secret.format > FORMAT) {
      const fault = faultOf(leafOf(stored), this.clock());
      if (!fault && trusts(stored['ca.crt'], stored['tls.crt'])) return stored;
      throw new Error(
        `Secret ${CERTIFICATE_SECRET} has format ${secret.format}, which this release cannot renew; delete it`,
      );
    }
    const keys = await renewed(stored, trusted, `${GUARD}.${this.namespace}.svc`, this.clock());
    if (secret?.format !== FORMAT || !isDeepStrictEqual(keys, stored))
      await this.objects.saveSecret(secret, FORMAT, { ...keys });
    return keys;
  }

  private adopt(keys: Keys): void {
    const leaf = leafOf(keys);
    if (leaf.cert === this.pair?.cert) return;
    if (this.next?.cert !== leaf.cert) this.next = { cert: leaf.cert, from: after(SETTLE_MS) };
    const canWait = this.pair && trusts(keys['ca.crt'], this.pair.cert) && !faultOf(this.pair, this.clock());
    if (!canWait || timeLeft(this.next.from) === 0) this.pair = leaf;
  }
}
