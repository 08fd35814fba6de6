// For a rule that takes two sorts of request, each with its own facts and its own check.
import type { Rule } from './rule.js';

type Case<Subject = unknown, Facts = unknown> = Pick<
  Rule<Subject, Facts>,
  'takes' | 'parse' | 'gather' | 'check' | 'carryOut' | 'atStake'
>;

interface InCase {
  of: Case;
  value: unknown;
}

/** The resource of a request picks its case. */
export function byCase<A, FactsOfA, B, FactsOfB>(
  first: Case<A, FactsOfA>,
  second: Case<B, FactsOfB>,
): Case<InCase, InCase> {
  const cases: Case[] = [first, second];
  return {
    takes: cases.flatMap(({ takes }) => takes),
    parse(request, settings) {
      const of = first.takes.some(({ resource }) => resource.plural === request.resource.resource)
        ? first
        : second;
      const parsed = of.parse(request, settings);
      return parsed && { ...parsed, subject: { of, value: parsed.subject } };
    },
    gather: async ({ of, value }, cluster, deadline) => ({
      of,
      value: await of.gather(value, cluster, deadline),
    }),
    check: ({ of, value }, facts) => of.check(value, facts.value),
    atStake: ({ of, value }, cached) => of.atStake?.(value, cached),
    ...(cases.some((each) => each.carryOut) && {
      carryOut: async (verdict, { of, value }, writer, deadline) =>
        of.carryOut?.(verdict, value, writer, deadline) ?? verdict,
    }),
  };
}
