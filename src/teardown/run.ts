// What the parts of one run share.
import type { Resource } from '../cluster/call.js';
import type { ClusterChoice } from '../output/command.js';
import type { Objects } from './objects.js';

export interface Reporter {
  step(text: string): void;
  changed(verb: string, resource: Resource | undefined, object: { name: string; namespace?: string }): void;
  matches(byFleet: Map<string, number>): void;
  note(text: string): void;
}

export interface Run {
  objects: Objects;
  reporter: Reporter;
  signal: AbortSignal;
  endMatches: boolean;
  /** For helm. */
  target: ClusterChoice;
}

/** The time to wait has run out. */
export class TimedOut extends Error {}
