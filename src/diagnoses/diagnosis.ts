// One run of `doctor`. Each list is read once, and each diagnosis made once, however many others need it.
import { readControllers, type Controller } from '../agones/installation.js';
import { webhookKinds, type WebhookConfiguration } from '../agones/parts.js';
import type { Api } from '../cluster/client.js';
import type { Kind } from '../cluster/kind.js';
import { Probes } from '../cluster/probes.js';
import { LiveReader } from '../cluster/reader.js';
import { after } from '../deadline.js';
import type { Finding } from '../output/findings.js';
import type { Step } from '../plan/action.js';

const READ_TIMEOUT_MS = 60_000;

export type Found = Omit<Finding<Step>, 'id'>;

export interface Diagnosis {
  id: string;
  /** Throws if it cannot tell. The check is then listed as skipped. */
  find(run: DoctorRun): Promise<Found[]>;
}

export class DoctorRun {
  readonly probes: Probes;
  private readonly live: LiveReader;
  private readonly deadline = after(READ_TIMEOUT_MS);
  private readonly known = new Map<unknown, Promise<unknown>>();

  /** `namespace` is the context's, where the user is most likely to have rights. */
  constructor(
    api: Api,
    readonly namespace: string,
  ) {
    this.probes = new Probes(api);
    this.live = new LiveReader(api);
  }

  get<T>(kind: Kind<T>, name: string, namespace?: string): Promise<T | undefined> {
    return this.live.get(kind, this.deadline, name, namespace);
  }

  all<T>(kind: Kind<T>, namespace?: string): Promise<T[]> {
    const read = (): Promise<T[]> => this.live.all(kind, this.deadline, namespace);
    return namespace === undefined ? this.once(kind, read) : read();
  }

  controllers(): Promise<Controller[]> {
    return this.once('controllers', () => readControllers(this.live, this.live, this.deadline));
  }

  async agonesWebhooks(): Promise<WebhookConfiguration[]> {
    return (await Promise.all(Object.values(webhookKinds).map((kind) => this.all(kind)))).flat();
  }

  findings(diagnosis: Diagnosis): Promise<Finding<Step>[]> {
    return this.once(diagnosis, async () =>
      (await diagnosis.find(this)).map((found) => ({ id: diagnosis.id, ...found })),
    );
  }

  /** For naming a root cause. A check that was skipped names none. */
  causes(diagnosis: Diagnosis): Promise<Finding<Step>[]> {
    return this.findings(diagnosis).catch(() => []);
  }

  private once<T>(key: unknown, make: () => Promise<T>): Promise<T> {
    if (!this.known.has(key)) this.known.set(key, make());
    return this.known.get(key) as Promise<T>;
  }
}

export function groupBy<T>(items: T[], keyOf: (item: T) => string): Map<string, T[]> {
  const groups = new Map<string, T[]>();
  for (const item of items) {
    const group = groups.get(keyOf(item));
    if (group) group.push(item);
    else groups.set(keyOf(item), [item]);
  }
  return groups;
}
