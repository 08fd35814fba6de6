// Sums up the guard's log, a line at a time.
import { stringAt } from '../cluster/metadata.js';
import { NO_CONTROLLER_TO_RUN, NOT_SCALING } from '../rules/fleet/check.js';
import { DECISIONS } from '../rules/rule.js';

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

/** Release 0.1 logs no `writer`, but only a person's denial had these words. */
const BY_HAND = /To hold the Fleet|Leave the count to the autoscaler|1\. On FleetAutoscaler/;

export class Tally {
  verdicts = 0;
  unchecked = 0;
  /** Lines that began as a verdict, but were cut. */
  cut = 0;
  first = '';
  last = '';
  private readonly byKey = new Map<string, Row>();

  /** Whatever stands before the JSON, as from `--prefix` or `--timestamps`, is passed over. */
  add(line: string): void {
    if (!line.includes('"decision"')) return;
    let entry: Record<string, unknown>;
    try {
      entry = JSON.parse(line.slice(line.indexOf('{'))) as Record<string, unknown>;
    } catch {
      if (line.includes('"rule"')) this.cut++;
      return;
    }
    const [rule, decision, user = '', object, time = '', reason = ''] = [
      'rule',
      'decision',
      'user',
      'object',
      'time',
      'reason',
    ].map((key) => stringAt(entry, key));
    if (!rule || !object || !DECISIONS.some((known) => known === decision)) return;

    this.verdicts++;
    if (decision === 'unchecked') this.unchecked++;
    widen(this, time);
    const passesForNow =
      decision === 'allow' && (reason.endsWith(NOT_SCALING) || reason.startsWith(NO_CONTROLLER_TO_RUN));
    if (decision !== 'deny' && decision !== 'would-deny' && !passesForNow) return;

    const row = this.rowFor({ rule, decision, user, object });
    row.count++;
    widen(row, time);
    row.writer =
      stringAt(entry, 'writer') ?? (BY_HAND.test(stringAt(entry, 'denial') ?? '') ? 'by-hand' : undefined);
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

export const isDenial = ({ decision }: Row): boolean => decision !== 'allow';
