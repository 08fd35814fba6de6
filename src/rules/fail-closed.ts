// The deletions that are refused unless the guard has checked them. While the guard is down, the chart's `required-*`
// webhooks refuse them. While it is up but cannot check, it answers 429. Both follow from this file.
import { MATCH_STATES } from '../agones/servers/game-servers.js';
import {
  allOf,
  allowDeletionIs,
  anyOf,
  equals,
  isAboveZero,
  isOneOf,
  isPresent,
  not,
  type Condition,
} from './conditions.js';
import type { AdmissionRequest } from './request.js';
import type { RuleSettings } from './rule.js';

const isResource = (plural: string): Condition => equals('request.resource.resource', plural);
const hasName = (name: string): Condition => equals('oldObject.metadata.name', name);

/** The override on the object itself lets a deletion pass, so that a broken guard never wedges a cluster. */
const deletionsOf = (...conditions: Condition[]): Condition =>
  allOf(...conditions, not(allowDeletionIs('oldObject', 'true')));

/**
 * By the name of the chart's webhook. Each adds to that webhook's own condition, which leaves out exempt users
 * and objects that are already being deleted.
 */
export const failClosedConditions = ({
  strict,
  agonesNamespace,
  ownNamespace,
}: RuleSettings): Record<string, Condition> => ({
  namespaces: deletionsOf(
    isResource('namespaces'),
    strict ? not(hasName(ownNamespace)) : hasName(agonesNamespace),
  ),
  matches: deletionsOf(
    anyOf(
      allOf(isResource('gameservers'), isOneOf('oldObject.status.state', ...MATCH_STATES)),
      allOf(isResource('fleets'), allowDeletionIs('oldObject', 'false')),
    ),
  ),
  releases: deletionsOf(
    isResource('gameserversets'),
    anyOf(
      isAboveZero('oldObject.status.allocatedReplicas'),
      isAboveZero('oldObject.status.reservedReplicas'),
    ),
    not(allowDeletionIs('oldObject.spec.template', 'true')),
    // The garbage collector sends a UID. The namespace controller, which may be the same user, does not. Refusing
    // that one would leave a namespace stuck on a status that no longer changes.
    isPresent('request.options.preconditions.uid'),
  ),
  uninstall: deletionsOf(isResource('customresourcedefinitions')),
});

export function failsClosedWith(settings: RuleSettings): (request: AdmissionRequest) => boolean {
  const condition = anyOf(...Object.values(failClosedConditions(settings)));
  return (request) => request.operation === 'DELETE' && condition.holds(request);
}
