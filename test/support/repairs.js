// Every finding has a cluster test that calls `clears` with its id. test/doctor/repairs.test.js holds them to that.
import { PROBE } from '../../dist/names.js';
import { RULES } from '../../dist/rules/index.js';
import { eventually } from '../sandbox/processes.js';
import { diagnose } from './cluster.js';
import { runSteps } from './follow.js';

/**
 * Waits for the finding `id`, follows its steps in order, and waits until it has gone. The guard must enforce every
 * rule, and no match may end unless a step says so. Gives the finding.
 *
 * `object` picks one of several such findings.
 * `byHand` has pairs of a pattern and a function, which does what the step that matches asks of the reader. It runs
 * before that step's commands. `upTo` leaves out the later steps, if those undo the repair or are another way.
 * Without `players`, none arrive to take an idle server. `flags` and `variables` go to `doctor`.
 */
export async function clears(
  t,
  plane,
  id,
  { object, byHand = [], upTo, players = true, flags, variables } = {},
) {
  const look = () => diagnose(plane, flags, variables);
  const finding = await eventually(`doctor names ${id}`, async () =>
    (await look()).findings.find((each) => each.id === id && (!object || each.object === object)),
  );
  const enforcedBefore = await enforces(plane);
  const undone = new Map(byHand);
  for (const step of finding.steps.slice(0, upTo)) {
    for (const [pattern, act] of undone) {
      if (!pattern.test(step.text)) continue;
      undone.delete(pattern);
      await act(step);
    }
    if (players && step.commands.length > 0) await runSteps(plane, [step]);
    else for (const command of step.commands) await plane.must(command);
  }
  t.same([...undone.keys()], [], 'the steps ask for all that was done by hand');
  await eventually(`${id} has gone`, async () => {
    const { findings, skipped = [] } = await look();
    return ![...findings, ...skipped].some(
      (each) => each.id === id && (each.object ?? finding.object) === finding.object,
    );
  });
  t.ok(enforcedBefore || (await enforces(plane)), `${id} is repaired with every rule enforcing`);
  return finding;
}

async function enforces({ api }) {
  const options = { dryRun: ['All'], gracePeriodSeconds: PROBE.gracePeriodSeconds };
  const { headers } = await api.send('DELETE', '/api/v1/namespaces/kube-node-lease', options);
  return RULES.every(({ name }) => headers.warning?.includes(` ${name}=enforce`));
}
