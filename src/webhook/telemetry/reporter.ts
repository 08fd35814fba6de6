// What a verdict leaves behind: one log line, its metrics and, for some, an Event.
import type { Logger } from 'pino';
import type { Observer } from '../admission/admit.js';
import { messageOf } from '../../errors.js';
import { clip, printable } from '../../output/text.js';
import type { EventRecorder } from './events.js';
import type { Metrics } from './metrics.js';

const MAX_EVENT_MESSAGE = 1024;

export function reporter(log: Logger, metrics: Metrics, events: EventRecorder): Observer {
  const report: Observer = (
    review,
    { code, reason, event, fields, notice },
    { outcome: { allowed, decision }, mode, text, milliseconds },
  ) => {
    const { uid, user, dryRun, object } = review;
    const rule = review.rule?.name ?? 'none';

    log[decision === 'allow' || decision === 'kept' ? 'info' : 'warn']({
      uid,
      rule,
      decision,
      allowed,
      mode,
      dryRun,
      user,
      object: object.namespace
        ? `${object.kind}/${object.namespace}/${object.name}`
        : `${object.kind}/${object.name}`,
      code,
      reason,
      ...fields,
      denial: text,
      ms: Math.round(milliseconds * 10) / 10,
    });
    metrics.decisions.inc({ rule, decision });
    metrics.duration.observe({ rule }, milliseconds / 1000);

    const who = clip(user, 200);
    if (dryRun || mode === 'dry-run') return;
    if (notice) {
      const { advice = '', ...occurrence } = notice;
      const message = printable(`For a request by ${who}: ${reason}. ${advice}`).trim();
      events.record({ object, ...occurrence, user: who, message });
    }
    if (!text || !event || !review.rule) return;
    events.record({
      object,
      reason: `${event.action ?? review.rule.event}${allowed ? 'WouldBeDenied' : 'Denied'}`,
      user: who,
      message: clip(
        printable(`${allowed ? 'Would deny' : 'Denied'} ${who}: ${reason}. ${event.advice}`),
        MAX_EVENT_MESSAGE,
      ),
      annotations: event.annotations,
    });
  };
  // The client is waiting for the answer, so reporting happens after that has been sent.
  return (...given) =>
    void setImmediate(() => {
      try {
        report(...given);
      } catch (error) {
        log.error({ cause: messageOf(error), lines: 1 }, 'could not report a verdict');
      }
    });
}
