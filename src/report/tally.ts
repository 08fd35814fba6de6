// Sums up the guard's log, a line at a time.
import type { Line } from './line.js';

export interface Row {
  rule: string;
  decision: string;
  user: string;
  object: string;
  count: number;
  first: string;
  last: string;
  /** The kind of writer, for the `fleet` rule. */
  writer?: string;
}

/** Past this many rows, further users and objects share one for each rule and decision. */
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
  private readonly byKey = new Map<string, Row>();

  add({ verdict, lost = 0 }: Line): void {
    this.lost += lost;
    if (!verdict) return;
    const { rule, decision, code = '', user, object, time, writer } = verdict;
    this.verdicts++;
    if (decision === 'unchecked' || code === 'too-slow-to-check') this.unchecked++;
    widen(this, time);
    if (!isDenial(verdict) && !(decision === 'allow' && PASSES_FOR_NOW.includes(code))) return;

    const row = this.rowFor({ rule, decision, user, object });
    row.count++;
    row.writer = writer;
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

  private rowFor(who: Pick<Row, 'rule' | 'decision' | 'user' | 'object'>): Row {
    const key = JSON.stringify(who);
    const known = this.byKey.get(key);
    if (known) return known;
    if (this.byKey.size >= MAX_ROWS && who.object !== OTHERS)
      return this.rowFor({ ...who, user: OTHERS, object: OTHERS });
    const row = { ...who, count: 0, first: '', last: '' };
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
