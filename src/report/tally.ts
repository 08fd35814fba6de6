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
  /** The row's latest verdict, from which its fix is worked out. */
  verdict: LoggedVerdict;
}

/** Past this many rows, verdicts share one row for each rule and decision. A possible backend keeps its user name. */
export const MAX_ROWS = 10_000;
export const OTHERS = '(others)';

/** How much log "Safe to enforce" needs. Most teams deploy, and most Schedules start, at least once in this time. */
export const HOURS_NEEDED = 24;

/** The codes of Fleet writes that were allowed, but will be denied once their autoscaler is active. */
const INACTIVE_AUTOSCALER_CODES = ['autoscaler-inactive', 'no-controller'];

export type Result = 'denials' | 'incomplete' | 'too-short' | 'safe';

export class Tally {
  verdicts = 0;
  unchecked = 0;
  /** Lines that were cut, dropped or in another form. */
  lost = 0;
  first = '';
  last = '';
  /** The pods that enforcing would have moved, up to `MAX_ROWS`. It is a set, since a drain retries each eviction. */
  readonly wouldMove = new Set<string>();
  private readonly byKey = new Map<string, Row>();

  add({ verdict, lost = 0 }: Line): void {
    this.lost += lost;
    if (!verdict) return;
    const { decision, code, object, time, dryRun } = verdict;
    this.verdicts++;
    if (decision === 'unchecked' || code === 'too-slow-to-check') this.unchecked++;
    extendSpan(this, time);
    if (code === 'would-move' && !dryRun && this.wouldMove.size < MAX_ROWS) this.wouldMove.add(object);
    if (!isDenial(verdict) && !(decision === 'allow' && INACTIVE_AUTOSCALER_CODES.includes(code))) return;

    const row = this.rowFor(verdict);
    row.count++;
    extendSpan(row, time);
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

  private rowFor(verdict: LoggedVerdict): Row {
    const { rule, decision } = verdict;
    const keyOf = (user: string, object: string): string => JSON.stringify([rule, decision, user, object]);
    const hasRoom = (key: string, limit: number): boolean => this.byKey.has(key) || this.byKey.size < limit;
    let { user, object } = verdict;
    if (!hasRoom(keyOf(user, object), MAX_ROWS)) {
      object = OTHERS;
      if (!mayBeBackend(verdict) || !hasRoom(keyOf(user, object), 2 * MAX_ROWS)) user = OTHERS;
    }
    const key = keyOf(user, object);
    const known = this.byKey.get(key);
    if (known) return Object.assign(known, { verdict });
    const row = { rule, decision, user, object, count: 0, first: '', last: '', verdict };
    this.byKey.set(key, row);
    return row;
  }
}

/** The log's times are all in UTC, so they sort as text. */
function extendSpan(span: { first: string; last: string }, time: string): void {
  if (time && (!span.first || time < span.first)) span.first = time;
  if (time > span.last) span.last = time;
}

export const isDenial = ({ decision }: Pick<Row, 'decision'>): boolean =>
  decision === 'deny' || decision === 'would-deny';
