// An autoscaler that cannot scale leaves its Fleet at whatever size it had, until the Ready servers run out.
import { autoscalers, isPaused, type Autoscaler } from '../../../agones/autoscalers.js';
import { fleetKey } from '../../../agones/fleets.js';
import { isScheduled } from '../../../agones/policies.js';
import type { Kind } from '../../../kubernetes/client/kind.js';
import { remove } from '../../../plan/kubectl/commands.js';
import { one } from '../../../plan/kubectl/target.js';
import { latestFirst, warnings, type Warning } from '../../../kubernetes/kinds/warnings.js';
import { say } from '../../../output/message.js';
import { clip } from '../../../output/text.js';
import { backendOf, restore } from '../../evidence/backend.js';
import { flatEach, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { objectOf } from '../../evidence/fleet-servers.js';

const failures: Kind<Warning> = {
  ...warnings,
  selectors: { fieldSelector: 'involvedObject.kind=FleetAutoscaler,reason=FleetAutoscaler' },
};

/** Agones reports a Schedule outside its window as an error too. */
const CLOSED = 'inactive schedule';

export const autoscalerFailing: Diagnosis = {
  id: 'autoscaler-failing',
  async find(run) {
    const [all, known] = await Promise.all([run.autoscalers(), run.fleets()]);
    const keys = new Set(known.map(({ namespace, name }) => fleetKey(namespace, name)));
    return flatEach(all, async (autoscaler) => {
      const { name, namespace, fleet, active } = autoscaler;
      if (isPaused(fleet) && !keys.has(fleetKey(namespace, fleet))) {
        run.note(
          `FleetAutoscaler ${namespace}/${name} is paused, so its Fleet does not follow demand.`,
          'paused',
        );
        return [];
      }
      if (!keys.has(fleetKey(namespace, fleet))) return [noFleet(autoscaler)];
      return active ? [] : inactive(run, autoscaler);
    });
  },
};

const noFleet = (autoscaler: Autoscaler): Found => ({
  severity: 'warning',
  alike: 'no-fleet',
  object: objectOf('FleetAutoscaler', autoscaler),
  cause: `It names Fleet ${autoscaler.fleet}, which does not exist in its namespace.`,
  steps: [
    say('If the Fleet was renamed, put its new name in spec.fleetName, and stop here.'),
    {
      text: ['Otherwise delete the autoscaler, with its settings:'],
      commands: remove(one(autoscalers, autoscaler)),
    },
  ],
});

async function inactive(run: DoctorRun, autoscaler: Autoscaler): Promise<Found[]> {
  const { name, namespace, policy, calls } = autoscaler;
  const [latest] = (await run.inScope(failures))
    .filter((event) => event.namespace === namespace && event.object === name)
    .sort(latestFirst);
  if (!latest && !isScheduled(policy))
    run.note(
      `FleetAutoscaler ${namespace}/${name} is not scaling, and no Event says why yet.`,
      'not-scaling',
    );
  // Of a Chain's errors, the Event has only the last.
  if (latest?.message.includes(CLOSED) && !isScheduled(policy))
    run.note(
      `FleetAutoscaler ${namespace}/${name} is not scaling: its Chain fails before a closed Schedule.`,
      'chain-fails',
    );
  if (!latest || latest.message.includes(CLOSED)) return [];

  const backends = await Promise.all(calls.map((service) => backendOf(run, service)));
  const down = backends.filter(({ state }) => state === 'down' || state === 'gone').flatMap(restore);
  return [
    {
      severity: 'error',
      alike: `calls ${backends.map(({ label }) => label).join()}`,
      object: objectOf('FleetAutoscaler', autoscaler),
      cause: `Its policy fails, so Fleet ${autoscaler.fleet} does not follow demand. Agones says: ${clip(latest.message, 400)}`,
      steps: [
        ...(down.length > 0 ? down : [say('Fix what that message names.')]),
        say('To scale through the next outage, put the policy in a Chain, with a Buffer after it.'),
      ],
    },
  ];
}
