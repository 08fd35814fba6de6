// Conditions on an admission request. Each is written once, and gives both the chart's CEL and the guard's own test.
import { ALLOW_DELETION } from '../names.js';
import type { AdmissionRequest } from './request.js';

export interface Condition {
  cel: string;
  holds(request: AdmissionRequest): boolean;
}

/** `path` starts at one of CEL's variables, as in `oldObject.status.state`. */
function valueAt(request: AdmissionRequest, path: string, ...keys: string[]): unknown {
  const variables: unknown = { request, oldObject: request.oldObject };
  return [...path.split('.'), ...keys].reduce(
    (parent, key) => (parent as Record<string, unknown> | null | undefined)?.[key],
    variables,
  );
}

const optional = (path: string): string => path.replaceAll('.', '.?');

/** For a field that every request has. */
export const equals = (path: string, value: string): Condition => ({
  cel: `${path} == '${value}'`,
  holds: (request) => valueAt(request, path) === value,
});

export const isOneOf = (path: string, ...values: string[]): Condition => ({
  cel: `${optional(path)}.orValue('') in [${values.map((value) => `'${value}'`).join(', ')}]`,
  holds: (request) => values.includes(valueAt(request, path) as string),
});

export const isPresent = (path: string): Condition => ({
  cel: `${optional(path)}.hasValue()`,
  holds: (request) => Boolean(valueAt(request, path)),
});

export const isAboveZero = (path: string): Condition => ({
  cel: `${optional(path)}.orValue(0) > 0`,
  holds: (request) => Number(valueAt(request, path)) > 0,
});

/** `path` leads to an object or a template. */
export const allowDeletionIs = (path: string, value: 'true' | 'false'): Condition => ({
  cel: `${optional(path)}.?metadata.?annotations[?'${ALLOW_DELETION}'].orValue('').trim().lowerAscii() == '${value}'`,
  holds(request) {
    const annotation = valueAt(request, path, 'metadata', 'annotations', ALLOW_DELETION);
    return typeof annotation === 'string' && annotation.trim().toLowerCase() === value;
  },
});

export const not = (condition: Condition): Condition => ({
  cel: `!(${condition.cel})`,
  holds: (request) => !condition.holds(request),
});

/** Puts each condition on a line of its own. */
const joined = (operator: string, conditions: Condition[]): string =>
  `(${conditions.map(({ cel }) => cel).join(`\n${operator} `)})`.replaceAll('\n', '\n  ');

export const allOf = (...conditions: Condition[]): Condition => ({
  cel: joined('&&', conditions),
  holds: (request) => conditions.every((condition) => condition.holds(request)),
});

export const anyOf = (...conditions: Condition[]): Condition => ({
  cel: joined('||', conditions),
  holds: (request) => conditions.some((condition) => condition.holds(request)),
});
