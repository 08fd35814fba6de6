// One run of `doctor`. Each list is read once, and each diagnosis made once, however many others need it.
import { autoscalers, namesFleet, type Autoscaler } from '../agones/autoscalers.js';
import { readControllers } from '../agones/install/controller.js';
import { webhookKinds, type WebhookConfiguration } from '../agones/install/parts.js';
import { listedServers, listServers, type ListedServer } from '../agones/servers/server-list.js';
import type { Cache } from '../kubernetes/client/cache.js';
import { ApiError, isRead } from '../kubernetes/client/call.js';
import type { Api } from '../kubernetes/client/client.js';
import type { Kind } from '../kubernetes/client/kind.js';
import { Probes } from '../kubernetes/client/probes.js';
import { LiveReader } from '../kubernetes/client/reader.js';
import { RESOURCES } from '../kubernetes/client/resources.js';
import { attempt, isUnread, Unread, type Read } from '../kubernetes/client/unread.js';
import { after } from '../deadline.js';
import type { Deployment } from '../kubernetes/kinds/deployments.js';
import { namespaces, type Namespace } from '../kubernetes/kinds/namespaces.js';
import { GUARD } from '../names.js';
import type { Finding, Note, Skipped } from './rendering/findings.js';
import { say, type Step } from '../output/message.js';
import { fleetDetails, type FleetDetail } from './evidence/fleets.js';

const READ_TIMEOUT_MS = 60_000;

export type Found = Omit<Finding, 'id'>;

/** Watch-fed copies of some kinds, each of which holds all that is in the run's scope. */
export type Caches = Map<Kind<unknown>, Cache<unknown>>;

export interface Diagnosis {
  id: string;
  /** Throws if it cannot tell. The check is then listed as skipped. */
  find(run: DoctorRun): Promise<Found[]>;
}

export class DoctorRun {
  readonly probes: Probes;
  readonly live: LiveReader;
  /** Every read of this run began after this time. */
  readonly startedAt = Date.now();
  readonly deadline = after(READ_TIMEOUT_MS);
  /** Checks that could not run, or only in part. */
  readonly skipped = new Map<string, Skipped>();
  /** Things worth saying that are not findings, by their text. */
  readonly notes = new Map<string, Note>();
  private readonly known = new Map<unknown, Map<string, Promise<unknown>>>();

  /** Dry runs are made in `namespace`. `scope` is the value of --namespace, and `fleet` that of --fleet. */
  constructor(
    api: Api,
    readonly namespace: string,
    readonly scope?: string,
    readonly fleet?: string,
    private readonly caches?: Caches,
  ) {
    this.probes = new Probes(api);
    this.live = new LiveReader(api);
  }

  get<T>(kind: Kind<T>, name: string, namespace?: string): Promise<T | undefined> {
    return this.once(kind, `${namespace ?? ''}/${name}`, () =>
      this.live.get(kind, this.deadline, name, namespace),
    );
  }

  all<T>(kind: Kind<T>, namespace?: string): Promise<T[]> {
    return this.once(kind, namespace ?? '', async () => {
      const cached = namespace === this.scope ? this.cached(kind) : undefined;
      return cached ?? this.live.all(kind, this.deadline, namespace);
    });
  }

  /** Undefined if the kind is not watched, or its watch is broken. */
  private cached<T>(kind: Kind<T>): T[] | undefined {
    const cache = this.caches?.get(kind);
    return cache?.current ? (cache.all() as T[]) : undefined;
  }

  inScope<T>(kind: Kind<T>): Promise<T[]> {
    return this.all(kind, this.scope);
  }

  async namespaces(): Promise<Namespace[]> {
    if (!this.scope) return this.all(namespaces);
    return [await this.get(namespaces, this.scope)].filter((found) => found !== undefined);
  }

  async fleets(): Promise<FleetDetail[]> {
    return (await this.inScope(fleetDetails)).filter(({ name }) => !this.fleet || name === this.fleet);
  }

  async autoscalers(): Promise<Autoscaler[]> {
    return (await this.inScope(autoscalers)).filter((each) => !this.fleet || namesFleet(each, this.fleet));
  }

  /** Ignores `fleet`, for advice whose commands reach further than that Fleet. */
  allServers(): Promise<ListedServer[]> {
    if (!this.fleet) return this.servers();
    return this.once(listServers, 'all', () => listServers(this.live, this.deadline, this.scope));
  }

  servers(): Promise<ListedServer[]> {
    const list = (): Promise<ListedServer[]> => listServers(this.live, this.deadline, this.scope, this.fleet);
    return this.once(listServers, '', async () => this.cached(listedServers) ?? list());
  }

  controllers(): Promise<Deployment[]> {
    return this.once(readControllers, '', () => readControllers(this.live, this.live, this.deadline));
  }

  async agonesWebhooks(): Promise<WebhookConfiguration[]> {
    const all = await flatEach(Object.values(webhookKinds), (kind) => this.all(kind));
    return all.filter(({ name }) => name !== GUARD);
  }

  findings(diagnosis: Diagnosis): Promise<Finding[]> {
    return this.once(diagnosis, '', async () =>
      (await diagnosis.find(this)).map((found) => ({ id: diagnosis.id, ...found })),
    );
  }

  /** If the read fails, lists the check as skipped. The check may still report what it can tell without the read. */
  orSkip<T>({ id }: Diagnosis, read: Promise<T>): Promise<Read<T>> {
    return read.catch((error: unknown) => {
      const unread = new Unread(error);
      const code = isPrivileged(error) ? 'privileged' : unread.problem;
      // A `privileged` refusal is expected of a read-only account, so it must not replace a real failure.
      if (code !== 'privileged' || !this.skipped.has(id))
        this.skipped.set(id, { id, code, reason: unread.message });
      return unread;
    });
  }

  /**
   * If the result is unread, adds the note "Could not tell <question>". Wrap the read in `attempt` to go on after any
   * failure, or in `ifPermitted` to go on only without a permission. A failure that is thrown skips the check.
   */
  async orNote<T>(question: string, read: Promise<Read<T>>): Promise<Read<T>> {
    const result = await read;
    if (isUnread(result)) this.note(`Could not tell ${question}: ${result.message}.`, result.message);
    return result;
  }

  /** Notes with the same `alike` are shown as one. */
  note(text: string, alike?: string, steps: Step[] = []): void {
    this.notes.set(text, { text, alike, steps });
  }

  /** Calls `make` once for each `owner` and `key`, and gives every caller the same result. */
  once<T>(owner: unknown, key: string, make: () => Promise<T>): Promise<T> {
    const made = this.known.get(owner) ?? new Map<string, Promise<unknown>>();
    this.known.set(owner, made);
    if (!made.has(key)) made.set(key, make());
    return made.get(key) as Promise<T>;
  }
}

const isPrivileged = (error: unknown): boolean =>
  error instanceof ApiError &&
  error.problem === 'forbidden' &&
  (!isRead(error.call) || error.call.resource.plural === RESOURCES.secrets.plural);

/** The first finding of another check, on one of `objects` if given. With no known cause, a finding keeps its own repair. */
export async function knownCause(
  run: DoctorRun,
  check: Diagnosis,
  objects?: string[],
): Promise<Finding | undefined> {
  const found = await run.orNote(`whether ${check.id} is a cause`, attempt(run.findings(check)));
  return isUnread(found) ? undefined : found.find(({ object }) => objects?.includes(object) ?? true);
}

/** A step that points at the finding to repair first. */
export const seeAbove = ({ id }: Pick<Diagnosis, 'id'>): Step => say(`Repair ${id}, above.`);

/** Adds a line of text to the top of the first step. */
export const prefaced = (line: string, steps: Step[]): Step[] =>
  steps.map((step, index) => (index === 0 ? { ...step, text: [line, ...step.text] } : step));

export const flatEach = async <T, U>(items: T[], map: (item: T) => Promise<U[]>): Promise<U[]> =>
  (await Promise.all(items.map(map))).flat();
