import t from 'tap';
import { PROBE } from '../../../dist/names.js';
import { RULES } from '../../../dist/rules/index.js';
import { admit } from '../../support/offline/fake-cluster.js';
import { deletion } from '../../support/reviews.js';

t.test("the probe's answer holds every setting whole, with the longest modes", async (t) => {
  const probe = deletion(
    'n',
    {},
    { dryRun: true, options: { gracePeriodSeconds: PROBE.gracePeriodSeconds } },
  );
  const { warnings } = await admit(probe, [], { mode: 'dry-run' });
  t.same(
    warnings
      .filter((line) => line.startsWith(PROBE.settings))
      .flatMap((line) => line.slice(PROBE.settings.length).split(' ')),
    [...RULES.map(({ name }) => `${name}=dry-run`), 'keep-replicas=false'],
  );
});
