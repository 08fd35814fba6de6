// Finds the handler that takes a request, and keeps only what that needs of it.
import { PROBE } from '../../names.js';
import { requestIn, userOf, type AdmissionRequest } from '../../rules/request.js';
import type { PendingRequest, Handler, Route, Rule, RuleSettings } from '../../rules/rule.js';
import { allow } from '../../rules/verdict.js';

export interface Review extends PendingRequest {
  uid: string;
  user: string;
  dryRun: boolean;
  /** It is `doctor`, asking whether the guard is there. */
  probe: boolean;
  rule?: Rule;
  /** It is refused if it cannot be checked. */
  failsClosed: boolean;
}

export type RuleHandler = Handler & { rule: Rule };

const NO_RULE = (): ReturnType<PendingRequest['judge']> =>
  Promise.resolve(allow('no-rule', 'no rule covers this request'));

export function parseReview(
  body: unknown,
  route: Route,
  handlers: RuleHandler[],
  settings: RuleSettings,
  failsClosed: (request: AdmissionRequest) => boolean,
): Review {
  const request = requestIn(body);
  const { uid, resource, name = '', namespace } = request;
  const handler = handlers.find((each) => (each.route ?? 'validate') === route && handles(each, request));
  const pending = handler?.parse(request, settings);
  const dryRun = request.dryRun === true || pending?.dryRun === true;
  return {
    uid,
    user: userOf(request),
    dryRun,
    probe: dryRun && request.options?.gracePeriodSeconds === PROBE.gracePeriodSeconds,
    rule: pending && handler?.rule,
    object: pending?.object ?? { apiVersion: '', kind: resource.resource, name, namespace },
    overrideTarget: pending?.overrideTarget,
    failsClosed: failsClosed(request),
    judge: pending?.judge ?? NO_RULE,
  };
}

const handles = (handler: Handler, request: AdmissionRequest): boolean =>
  handler.operations.some(
    ({ operation, resource, subResource = '' }) =>
      operation === request.operation &&
      resource.plural === request.resource.resource &&
      resource.group === request.resource.group &&
      subResource === (request.subResource ?? ''),
  );
