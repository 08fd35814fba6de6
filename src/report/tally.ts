// Sums up the guard's log, a line at a time.
import { mayBeBackend } from './fixes.js';
import type { Line, LoggedVerdict } from './line.js';

export interface Row {
  rule: string;
  decision: string;
  user: string;
  object: string;
  count: number;
  first: string;
  last: string;
  /** The last that was read, for its fix. */
  verdict: LoggedVerdict;
}

/** Past this many rows, further users and objects share one for each rule and decision. Backends stay apart. */
export const MAX_ROWS = 10_000;
export const OTHERS = '(others)';

/** Most teams deploy, and most Schedules open, at least once in this time. */
export const HOURS_NEEDED = 24;

/** The codes of writes that are denied once their autoscaler runs. */
const PASSES_FOR_NOW = ['autoscaler-inactive', 'no-controller'];

export type Result = 'denials' | 'incomplete' | 'too-short' | 'safe';

export class Tally {
  verdicts = 0;
  unchecked = 0;
  /** Lines that were cut, dropped or in another form. */
  lost = 0;
  first = '';
  last = '';
  /** The pods of the idle servers that enforcing would have moved, up to `MAX_ROWS`. A drain asks many times. */
  readonly wouldMove = new Set<string>();
  private readonly byKey = new Map<string, Row>();

  add({ verdict, lost = 0 }: Line): void {
    this.lost += lost;
    if (!verdict) return;
    const { rule, decision, code, user, object, kind, time, dryRun } = verdict;
    this.verdicts++;
    if (decision === 'unchecked' || code === 'too-slow-to-check') this.unchecked++;
    widen(this, time);
    if (code === 'would-move' && !dryRun && this.wouldMove.size < MAX_ROWS) this.wouldMove.add(object);
    // Whatever the log says, enforcing lets a deleted Fleet's matches finish.
    if (kind === 'Fleet' && rule === 'match' && code === 'ends-match') return;
    if (!isDenial(verdict) && !(decision === 'allow' && PASSES_FOR_NOW.includes(code))) return;

    const backend = mayBeBackend(verdict) ? [{ user, object: OTHERS, limit: 2 * MAX_ROWS }] : [];
    const row = this.rowFor(verdict, [{ user, object, limit: MAX_ROWS }, ...backend]);
    row.count++;
    widen(row, time);
  }

  /** From the first verdict to the last. */
  hours(): number {
    return (Date.parse(this.last) - Date.parse(this.first)) / 3_600_000 || 0;
  }

  result(): Result {
    if (this.rows().some(isDenial)) return 'denials';
    if (this.unchecked + this.lost > 0) return 'incomplete';
    return this.hours() < HOURS_NEEDED ? 'too-short' : 'safe';
  }

  /** The most frequent first. */
  rows(): Row[] {
    return [...this.byKey.values()].sort((a, b) => b.count - a.count);
  }

  /** The first of `choices` that has a row, or room for one. */
  private rowFor(verdict: LoggedVerdict, choices: { user: string; object: string; limit: number }[]): Row {
    const { rule, decision } = verdict;
    const [{ user, object, limit } = { user: OTHERS, object: OTHERS, limit: Infinity }, ...rest] = choices;
    const key = JSON.stringify([rule, decision, user, object]);
    const known = this.byKey.get(key);
    if (known) return Object.assign(known, { verdict });
    if (this.byKey.size >= limit) return this.rowFor(verdict, rest);
    const row = { rule, decision, user, object, count: 0, first: '', last: '', verdict };
    this.byKey.set(key, row);
    return row;
  }
}

/** The log's times are all in UTC, so they sort as text. */
function widen(span: { first: string; last: string }, time: string): void {
  if (time && (!span.first || time < span.first)) span.first = time;
  if (time > span.last) span.last = time;
}

export const isDenial = ({ decision }: Pick<Row, 'decision'>): boolean =>
  decision === 'deny' || decision === 'would-deny';
