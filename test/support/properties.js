import fc from 'fast-check';

/** Seeded, so that a failure repeats. */
export function property(t, name, arbitraries, check, numRuns = 200) {
  t.test(name, (t) =>
    t.resolves(fc.assert(fc.asyncProperty(...arbitraries, check), { seed: 20_260_101, numRuns })),
  );
}

export const hostileText = fc.oneof(
  fc.string({ unit: 'binary', maxLength: 12 }),
  fc
    .array(
      fc.constantFrom(
        ...'\'"`$\\;|&<>(){}[]*?!#~= \n\t\u001b\u009b-a/.%',
        '$(id)',
        '--x=',
        '..',
        'immutable',
      ),
      { maxLength: 8 },
    )
    .map((parts) => parts.join('')),
);
