// An autoscaler that cannot scale leaves its Fleet at whatever size it had, until the Ready servers run out.
import { setTimeout as sleep } from 'node:timers/promises';
import { autoscalers, isPaused, type Autoscaler } from '../../../agones/autoscalers.js';
import { fleetKey, fleets } from '../../../agones/fleets.js';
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

/** A deploy creates or deletes a Fleet and its autoscaler moments apart, so a missing Fleet is read again after this. */
const SETTLE_MS = 3000;

export const autoscalerFailing: Diagnosis = {
  id: 'autoscaler-failing',
  async find(run) {
    const [all, known] = await Promise.all([run.autoscalers(), run.fleets()]);
    const byKey = new Map(known.map((fleet) => [fleetKey(fleet.namespace, fleet.name), fleet]));
    return flatEach(all, async (autoscaler) => {
      const { name, namespace, active, deleting } = autoscaler;
      const fleet = byKey.get(fleetKey(namespace, autoscaler.fleet));
      if (deleting || fleet?.deleting) return [];
      if (fleet) return active ? [] : inactive(run, autoscaler);
      if (!isPaused(autoscaler.fleet)) return noFleet(run, autoscaler);
      run.note(
        `FleetAutoscaler ${namespace}/${name} is paused, so its Fleet does not follow demand.`,
        'paused',
      );
      return [];
    });
  },
};

async function noFleet(run: DoctorRun, autoscaler: Autoscaler): Promise<Found[]> {
  const { name, namespace, fleet } = autoscaler;
  await sleep(SETTLE_MS);
  const [now, arrived] = await Promise.all([
    run.live.get(autoscalers, run.deadline, name, namespace),
    run.live.get(fleets, run.deadline, fleet, namespace),
  ]);
  if (arrived || now?.fleet !== fleet || now.deleting) return [];
  return [
    {
      severity: 'warning',
      alike: 'no-fleet',
      object: objectOf('FleetAutoscaler', autoscaler),
      fleet: autoscaler.fleet,
      cause: `It names Fleet ${fleet}, which does not exist in its namespace.`,
      steps: [
        say('If the Fleet was renamed, put its new name in spec.fleetName, and stop here.'),
        {
          text: ['Otherwise delete the autoscaler, with its settings:'],
          commands: remove(one(autoscalers, autoscaler)),
        },
      ],
    },
  ];
}

async function inactive(run: DoctorRun, autoscaler: Autoscaler): Promise<Found[]> {
  const { name, namespace, policy, calls, created } = autoscaler;
  const [latest] = (await run.inScope(failures))
    // An earlier autoscaler of this name may have left Events.
    .filter((event) => event.namespace === namespace && event.object === name && event.at >= created)
    .sort(latestFirst);
  if (!latest || latest.message.includes(CLOSED)) {
    // The Event names only the error of a Chain's last entry, which hides that of an earlier one.
    const why = latest ? ': its Chain fails before a closed Schedule' : ', and no Event says why yet';
    if (!isScheduled(policy)) run.note(`FleetAutoscaler ${namespace}/${name} is not scaling${why}.`, why);
    return [];
  }

  const backends = await Promise.all(calls.map((service) => backendOf(run, service)));
  const down = backends.filter(({ state }) => state === 'down' || state === 'gone').flatMap(restore);
  return [
    {
      severity: 'error',
      alike: `calls ${backends.map(({ label }) => label).join()}`,
      object: objectOf('FleetAutoscaler', autoscaler),
      fleet: autoscaler.fleet,
      cause: `Its policy fails, so Fleet ${autoscaler.fleet} does not follow demand. Agones says: ${clip(latest.message, 400)}`,
      steps: [
        ...(down.length > 0 ? down : [say('Fix what that message names.')]),
        say('To scale through the next outage, put the policy in a Chain, with a Buffer after it.'),
      ],
    },
  ];
}
