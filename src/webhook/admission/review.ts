// Finds the handler that takes a request, and keeps only what that needs of it.
import { PROBE } from '../../names.js';
import { requestIn, userOf, type AdmissionRequest } from '../../rules/request.js';
import type { Case, Handler, Route, Rule, RuleSettings } from '../../rules/rule.js';
import { allow } from '../../rules/verdict.js';

export interface Review extends Case {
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

const NO_RULE = (): ReturnType<Case['judge']> =>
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
  const handler = handlers.find((each) => (each.route ?? 'validate') === route && takes(each, request));
  const taken = handler?.open(request, settings);
  const dryRun = request.dryRun === true || taken?.dryRun === true;
  return {
    uid,
    user: userOf(request),
    dryRun,
    probe: dryRun && request.options?.gracePeriodSeconds === PROBE.gracePeriodSeconds,
    rule: taken && handler?.rule,
    object: taken?.object ?? { apiVersion: '', kind: resource.resource, name, namespace },
    overrideOn: taken?.overrideOn,
    failsClosed: failsClosed(request),
    judge: taken?.judge ?? NO_RULE,
  };
}

const takes = (handler: Handler, request: AdmissionRequest): boolean =>
  handler.takes.some(
    ({ operation, resource, subResource = '' }) =>
      operation === request.operation &&
      resource.plural === request.resource.resource &&
      resource.group === request.resource.group &&
      subResource === (request.subResource ?? ''),
  );
