// Records what a teardown has changed, so that it can print the undo even if the API server no longer answers.
import { autoscalers, type Autoscaler } from '../agones/autoscalers.js';
import { fleetKey, type Scalable } from '../agones/fleets.js';
import type { Resource } from '../kubernetes/client/call.js';
import type { ObjectId } from '../kubernetes/client/writer.js';
import type { Command } from '../output/command.js';
import { say, type Step } from '../output/message.js';
import { fitted } from '../output/text.js';
import type { Progress } from './progress.js';

interface Undo {
  commands: Command[];
  /** What the reader must know before pasting them. */
  notes?: string[];
}

const pathTo = ({ namespace, name }: ObjectId): string => (namespace ? `${namespace}/${name}` : name);

export class Journal {
  changes = 0;
  matchesEnded = 0;
  /** The count that each Fleet or set had when it was first seen, by UID. */
  readonly originalCounts = new Map<string | undefined, number>();
  private readonly undos = new Map<string | undefined, Undo & { resource: Resource }>();
  private readonly unconfirmed = new Set<string>();
  private readonly losses = new Map<string, string[]>();

  constructor(private readonly progress: Progress) {}

  /** A Fleet that an earlier teardown left at 0, or with a paused autoscaler, keeps the count that was recorded then. */
  rememberCounts(scalables: Scalable[], scalers: Autoscaler[]): void {
    const paused = new Set(scalers.map(({ namespace, pausedFor = '' }) => fleetKey(namespace, pausedFor)));
    for (const { uid, namespace, name, replicas, drainedFrom = replicas } of scalables) {
      const isDrainedOrPaused = replicas === 0 || paused.has(fleetKey(namespace, name));
      if (!this.originalCounts.has(uid))
        this.originalCounts.set(uid, isDrainedOrPaused ? drainedFrom : replicas);
    }
  }

  changed(verb: string, { plural }: Pick<Resource, 'plural'>, object: ObjectId): void {
    this.changes++;
    this.progress.changed(`${verb} ${plural} ${pathTo(object)}`);
  }

  deleted(verb: string, resource: Pick<Resource, 'plural'>, object: ObjectId): void {
    this.changed(verb, resource, object);
    this.undos.delete(object.uid);
    this.lost(resource.plural, pathTo(object));
  }

  /** Lists the object as perhaps deleted until the API server has answered. */
  async trackDeletion<T>({ plural }: Resource, object: ObjectId, deletion: Promise<T>): Promise<T> {
    const what = `${plural} ${pathTo(object)}`;
    this.unconfirmed.add(what);
    const answer = await deletion;
    this.unconfirmed.delete(what);
    return answer;
  }

  lost(kind: string, name: string): void {
    this.losses.set(kind, [...(this.losses.get(kind) ?? []), name]);
  }

  /** Without `undo`, there is no longer anything to undo on that object. */
  setUndo(resource: Resource, { uid }: ObjectId, undo?: Undo): void {
    if (undo) this.undos.set(uid, { ...undo, resource });
    else this.undos.delete(uid);
  }

  undoSteps(): Step[] {
    const lost = [...this.losses].map(([kind, names]) => `  - ${kind}: ${fitted(names, 200)}`);
    if (this.unconfirmed.size > 0) lost.push(`  - perhaps deleted: ${fitted([...this.unconfirmed], 200)}`);
    // The counts come first: once an autoscaler has resumed, the guard denies them.
    const rank = ({ resource }: { resource: Resource }): number => Number(resource === autoscalers.resource);
    const undos = [...this.undos.values()].sort((a, b) => rank(a) - rank(b));
    const text = [...undos.flatMap(({ notes = [] }) => notes), 'To restore service instead:'];
    return [
      ...(lost.length > 0
        ? [say('These have gone for good. Only your own manifests can bring them back:', ...lost)]
        : []),
      ...(undos.length > 0 ? [{ text, commands: undos.flatMap(({ commands }) => commands) }] : []),
    ];
  }
}
