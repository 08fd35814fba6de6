// The one result, from a rule's check to the response, the log and `plan`.
import type { Unread } from '../kubernetes/client/unread.js';
import type { Message } from '../output/message.js';

export const DECISIONS = [
  'allow',
  'deny',
  'would-deny',
  'override',
  'unchecked',
  'kept',
  'waiting',
  'moved',
] as const;

export interface Verdict {
  /** A check never gives `would-deny`. Only a mode does. */
  decision: (typeof DECISIONS)[number];
  /** Which case it is, for programs. It never changes, while `reason` may be reworded. */
  code: string;
  /** One line. */
  reason: string;
  /** For the client, whenever the request goes through. One line each. */
  warnings: string[];
  /** What the client is told if the request is refused. An `unchecked` request is refused if it has this. */
  denial?: Message;
  /** For `unchecked`, the read that failed. */
  unread?: Unread;
  /** For `unchecked`: the request, or a read that did succeed, showed a match. */
  sawMatch?: boolean;
  /** A JSON patch, from a mutation. */
  patch?: object[];
  /** Further fields for the log line. */
  fields?: Record<string, string>;
  /** For the Event of a denial, which gives brief advice, since the steps are too long and go stale. */
  event?: { advice: string; action?: 'Creation'; annotations?: Record<string, string> };
  /** The Event of a request that is not denied. It is about the request's object unless it names another. */
  notice?: { reason: string; advice?: string; type?: 'Normal'; object?: ObjectRef };
}

export interface ObjectRef {
  apiVersion: string;
  kind: string;
  name: string;
  namespace?: string;
  uid?: string;
}

const verdictOf =
  (decision: Verdict['decision']) =>
  (code: string, reason: string, ...warnings: string[]): Verdict => ({ decision, code, reason, warnings });

export const allow = verdictOf('allow');
export const overridden = verdictOf('override');
/** "Not yet: try again". */
export const waiting = verdictOf('waiting');

export const deniedDeletion = (code: string, reason: string, denial: Message, advice: string): Verdict => ({
  decision: 'deny',
  code,
  reason,
  warnings: ['agones-guard would deny this deletion in enforce mode', reason],
  denial,
  event: { advice },
});

export const unchecked = (what: string, unread: Unread, sawMatch?: boolean): Verdict => ({
  decision: 'unchecked',
  code: `read-${unread.problem}`,
  reason: `${what} could not be checked: ${unread.message}`,
  warnings: [`agones-guard could not check this: ${unread.message}`],
  unread,
  sawMatch,
});
