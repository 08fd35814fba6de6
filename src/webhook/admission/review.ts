// Finds the rule that takes a request, and keeps only what that rule needs of it.
import { PROBE } from '../../names.js';
import { requestIn, userOf, type AdmissionRequest } from '../../rules/request.js';
import type { ObjectRef, Rule, RuleSettings } from '../../rules/rule.js';

export interface Review {
  uid: string;
  user: string;
  dryRun: boolean;
  /** It is `doctor`, asking whether the guard is there. */
  probe: boolean;
  object: ObjectRef;
  rule?: Rule;
  subject?: unknown;
}

export function parseReview(body: unknown, rules: Rule[], settings: RuleSettings): Review {
  const request = requestIn(body);
  const { uid, resource, name = '', namespace } = request;
  const rule = rules.find((candidate) => takes(candidate, request));
  const taken = rule?.parse(request, settings);
  const dryRun = request.dryRun === true || taken?.dryRun === true;
  const probe = dryRun && request.options?.gracePeriodSeconds === PROBE.gracePeriodSeconds;
  const object = taken?.object ?? { apiVersion: '', kind: resource.resource, name, namespace };
  return { uid, user: userOf(request), dryRun, probe, object, rule: taken && rule, subject: taken?.subject };
}

const takes = (rule: Rule, request: AdmissionRequest): boolean =>
  rule.takes.some(
    ({ operation, resource, subResource = '' }) =>
      operation === request.operation &&
      resource.plural === request.resource.resource &&
      resource.group === request.resource.group &&
      subResource === (request.subResource ?? ''),
  );
