// Classifies one line of input: a verdict, another line of the guard's, a damaged line, or another program's.
import { DECISIONS, type Verdict } from '../rules/verdict.js';

export interface LoggedVerdict {
  rule: string;
  decision: Verdict['decision'];
  code: string;
  user: string;
  object: string;
  kind: string;
  dryRun: boolean;
  time: string;
  /** The kind of writer, for the `fleet` rule. */
  writer: string;
}

export interface Line {
  /** The line is in the guard's own format, though it may be cut off. */
  fromGuard: boolean;
  verdict?: LoggedVerdict;
  /** How many of the guard's lines were cut off, dropped or reformatted here. Each may have been a denial. */
  lost?: number;
}

const HEAD = /\{"level":\d/;
/** A piece of one of the guard's lines: a start that is too short to match `HEAD`, or an end with no start. */
const STUB = /(^|[\]Z] )\{$|\{"(l|le|lev|leve|level"?|level":)?$|"ms":[\d.]+\}\s*$/;
/** A verdict's `decision` field, also where a log service's export has nested, indented or quoted it. */
const FIELD = new RegExp(`"decision\\\\*"+: ?\\\\*"+(${DECISIONS.join('|')})\\b`);
const NOT_TEXT = /[\0\ufffd]/;

/** Skips any text before the JSON, such as kubectl adds with `--prefix` or `--timestamps`. */
export function readLine(line: string): Line {
  const entry = objectIn(line);
  if (!entry) {
    const fromGuard = HEAD.test(line);
    return { fromGuard, lost: fromGuard || [STUB, FIELD, NOT_TEXT].some((sign) => sign.test(line)) ? 1 : 0 };
  }
  const verdict = verdictIn(entry);
  if (verdict) return { fromGuard: true, verdict };

  const { level, time, msg, lines } = entry;
  const fromGuard = typeof level === 'number' && typeof time === 'string';
  if (fromGuard && typeof lines === 'number') return { fromGuard, lost: Math.max(lines, 1) };
  // Only verdicts have no `msg`. One that could not be parsed above is from a later release.
  const isVerdict = fromGuard ? msg === undefined : FIELD.test(line) && line.includes('"rule');
  return { fromGuard, lost: isVerdict ? 1 : 0 };
}

function objectIn(line: string): Record<string, unknown> | undefined {
  const start = line.indexOf('{');
  try {
    return start < 0 ? undefined : (JSON.parse(line.slice(start)) as Record<string, unknown>);
  } catch {
    return undefined;
  }
}

function verdictIn(entry: Record<string, unknown>): LoggedVerdict | undefined {
  const text = (key: string): string => (typeof entry[key] === 'string' ? entry[key] : '');
  const decision = DECISIONS.find((known) => known === entry.decision);
  if (!decision || !text('rule') || !text('object')) return undefined;
  return {
    rule: text('rule'),
    decision,
    code: text('code'),
    user: text('user'),
    object: text('object'),
    kind: text('object').split('/', 1).join(),
    dryRun: entry.dryRun === true,
    time: text('time'),
    writer: text('writer'),
  };
}
