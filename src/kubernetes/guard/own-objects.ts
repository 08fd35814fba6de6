// Writes the guard's certificate Secret and `caBundle`. A write fails with 409 if another replica wrote first.
import { randomUUID } from 'node:crypto';
import type { Call } from '../client/call.js';
import type { Api } from '../client/client.js';
import type { Kind, RawObject } from '../client/kind.js';
import { stringAt } from '../client/metadata.js';
import { LiveReader } from '../client/reader.js';
import { RESOURCES } from '../client/resources.js';
import { after } from '../../deadline.js';
import { CERTIFICATE_SECRET, GUARD } from '../../names.js';
import { guardConfigurations, type GuardConfiguration } from './configuration.js';

const FORMAT_ANNOTATION = 'agones-guard/format-version';
const TIMEOUT_MS = 3000;

export interface StoredSecret {
  version?: string;
  /** NaN if the Secret does not say. */
  format: number;
  data: Record<string, string | undefined>;
}

const secrets: Kind<StoredSecret> = {
  resource: RESOURCES.secrets,
  parse: ({ metadata, data = {} }: RawObject & { data?: Record<string, string> }) => ({
    version: metadata.resourceVersion,
    format: Number(stringAt(metadata.annotations, FORMAT_ANNOTATION)),
    data: mapValues(data, decode),
  }),
};

export class OwnObjects {
  private readonly live: LiveReader;

  constructor(
    private readonly api: Api,
    private readonly namespace: string,
  ) {
    this.live = new LiveReader(api);
  }

  configuration(kind = guardConfigurations): Promise<GuardConfiguration | undefined> {
    return this.live.get(kind, after(TIMEOUT_MS), GUARD);
  }

  secret(): Promise<StoredSecret | undefined> {
    return this.live.get(secrets, after(TIMEOUT_MS), CERTIFICATE_SECRET, this.namespace);
  }

  async setCaBundle(
    { resourceVersion, webhooks }: GuardConfiguration,
    bundle: string,
    kind = guardConfigurations,
  ): Promise<void> {
    await this.patch({
      resource: kind.resource,
      name: GUARD,
      contentType: 'application/strategic-merge-patch+json',
      body: {
        metadata: { resourceVersion },
        webhooks: webhooks.map(({ name }) => ({ name, clientConfig: { caBundle: encode(bundle) } })),
      },
    });
  }

  async saveSecret(
    old: StoredSecret | undefined,
    format: number,
    data: Record<string, string>,
  ): Promise<void> {
    const metadata = {
      name: CERTIFICATE_SECRET,
      resourceVersion: old?.version,
      labels: { 'app.kubernetes.io/name': GUARD },
      annotations: { [FORMAT_ANNOTATION]: String(format) },
    };
    await this.patch({
      resource: secrets.resource,
      namespace: this.namespace,
      name: CERTIFICATE_SECRET,
      body: { apiVersion: 'v1', kind: 'Secret', metadata, data: mapValues(data, encode) },
      // RBAC can limit a create to one name only if it is a server-side apply. A random field manager makes the apply
      // conflict if another replica has just created the Secret.
      ...(old
        ? { contentType: 'application/merge-patch+json' }
        : {
            contentType: 'application/apply-patch+yaml',
            query: { fieldManager: `${GUARD}-${randomUUID()}` },
          }),
    });
  }

  private async patch(call: Omit<Call, 'verb'>): Promise<void> {
    await this.api.send({ ...call, verb: 'patch' }, after(TIMEOUT_MS));
  }
}

const decode = (base64: string): string => Buffer.from(base64, 'base64').toString();
const encode = (text: string): string => Buffer.from(text).toString('base64');
const mapValues = (
  record: Record<string, string>,
  change: (value: string) => string,
): Record<string, string> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, change(value)]));
