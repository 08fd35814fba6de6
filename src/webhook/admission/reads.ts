// The kinds that the rules read, and whether the guard can read them.
import { unique } from '../../collections.js';
import type { Kind } from '../../kubernetes/client/kind.js';
import type { LiveReader } from '../../kubernetes/client/reader.js';
import type { Deadline } from '../../deadline.js';
import { messageOf } from '../../errors.js';
import type { Rule } from '../../rules/rule.js';

export const cachedKinds = (rules: Rule[]): Kind<unknown>[] =>
  unique(rules.flatMap(({ reads }) => reads.cached));

/** Why a read fails, if any does. A watch outlives a lost permission, so the caches cannot tell. */
export async function failedRead(
  rules: Rule[],
  live: LiveReader,
  deadline: Deadline,
): Promise<string | undefined> {
  const kinds = unique([...rules.flatMap(({ reads }) => reads.listed), ...cachedKinds(rules)]);
  const reads = await Promise.allSettled(
    kinds.map((kind) => live.page(kind, deadline, undefined, { limit: '1' })),
  );
  const failed = reads.find((read) => read.status === 'rejected');
  return failed && messageOf(failed.reason);
}
