// A Fleet's deletion passes unless the Fleet is locked. What keeps its matches is the release of its sets.
import { fleets, type Fleet } from '../../agones/fleets.js';
import { describeMatches } from '../../agones/games.js';
import { isCachedController } from '../../agones/install/controller.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import type { Message } from '../../output/message.js';
import { annotate } from '../../plan/kubectl/commands.js';
import { deletionOverridden } from '../override.js';
import type { AdmissionRequest } from '../request.js';
import type { Context, Parsed, RuleSettings } from '../rule.js';
import { allow, deniedDeletion, type Verdict } from '../verdict.js';
import { BY_CONTROLLER } from '../waiver.js';
import { NO_MATCH, ORPHANS, parseDeletion, type Deletion } from './deletion.js';

const UNLOCK_FIRST = `To delete it, first take off its annotation ${ALLOW_DELETION}.`;

export const parseFleetDeletion = (
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<Deletion<Fleet>> | undefined => parseDeletion('Fleet', fleets, request, settings);

export async function judgeFleet(
  deletion: Deletion<Fleet>,
  { cluster, deadline, enforces }: Context,
): Promise<Verdict> {
  const { object: fleet, user, orphans } = deletion;
  if (isCachedController(user, cluster)) return BY_CONTROLLER;
  const templateAllowsDeletion = async (): Promise<boolean> =>
    fleet.templateAllowsDeletion ||
    Boolean((await cluster.live.get(namespaces, deadline, fleet.namespace))?.override.set);
  if (fleet.locked) {
    // The read only words the denial.
    const loss = !enforces || (await templateAllowsDeletion().catch(() => true));
    return deniedDeletion('locked', 'the Fleet is locked', lockedMessage(deletion, loss), UNLOCK_FIRST);
  }
  if (orphans) return ORPHANS;
  if (fleet.matches === 0) return NO_MATCH;

  const matches = describeMatches(fleet.matches);
  if (await templateAllowsDeletion())
    return deletionOverridden(fleet.templateAllowsDeletion ? "Fleet's template" : 'namespace', matches);
  if (!enforces)
    return allow(
      'would-drain',
      `deleting the Fleet ends ${matches}, which enforce mode would have let finish`,
      `agones-guard: this ends ${matches} in progress, which enforce mode would have let finish`,
    );
  return allow(
    'drains',
    `the deleted Fleet drains, so ${matches} can finish`,
    `agones-guard: ${matches} in progress will run to the end. Idle servers go, so no new one can start`,
    ...(fleet.override.set ? [`agones-guard: the override ${ALLOW_DELETION} on a Fleet ends no match`] : []),
    'agones-guard: to see the matches that are left, run: agones-guard doctor',
  );
}

const lockedMessage = (
  { object: { namespace, name, release }, target }: Deletion<Fleet>,
  templateAllowsDeletion: boolean,
): Message => ({
  problem: [
    `Fleet ${namespace}/${name} may not be deleted: it is locked by its annotation ${ALLOW_DELETION}: "false".`,
    ...(release
      ? [`If Helm was deleting it, release ${release.name} may have changed its other objects.`]
      : []),
  ],
  warning: release && `agones-guard: the annotation ${ALLOW_DELETION}=false locks Fleet ${name}`,
  steps: [],
  override: {
    text: [
      `To delete it anyway, which ${templateAllowsDeletion ? 'may end its matches' : 'lets its matches finish'}, take the lock off:`,
    ],
    commands: [annotate(target, { [ALLOW_DELETION]: null })],
    after: ['Then run your command again.'],
  },
});
