// A Fleet's deletion passes, unless the Fleet is locked or hosts a world. Its matches survive, since
// release.ts keeps the garbage collector from deleting its sets.
import {
  fleetKey,
  fleets,
  gameServerSets,
  hasOneServer,
  type Fleet,
  type GameServerSet,
  type Scalable,
} from '../../agones/fleets.js';
import { describeMatches } from '../../agones/games.js';
import { isCachedController, noController } from '../../agones/install/controller.js';
import { controllers } from '../../agones/install/parts.js';
import type { MatchNeeds } from '../../agones/match-needs.js';
import { readWorlds } from '../../agones/worlds.js';
import { labelled } from '../../kubernetes/client/kind.js';
import { attempt, isUnread, type Read } from '../../kubernetes/client/unread.js';
import { FLEET_LABEL } from '../../agones/servers/game-servers.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { ALLOW_DELETION } from '../../names.js';
import type { Message } from '../../output/message.js';
import { clip } from '../../output/text.js';
import { annotate } from '../../plan/kubectl/commands.js';
import { BY_CONTROLLER, exemptionIn, readExemptions } from '../live-exemptions.js';
import { deletionOverridden } from '../override.js';
import type { AdmissionRequest } from '../request.js';
import type { Context, Parsed, RuleSettings } from '../rule.js';
import { allow, deniedDeletion, unchecked, type Verdict } from '../verdict.js';
import { deleteAfterWait, revertAdvice, wayBack } from '../way-back.js';
import { judgeWorlds, stopSteps, TWO_GAMES } from '../world-denial.js';
import { NO_MATCH, ORPHANS, parseDeletion, type Deletion } from './deletion.js';

export const parseFleetDeletion = (
  request: AdmissionRequest,
  settings: RuleSettings,
): Parsed<Deletion<Fleet>> | undefined => parseDeletion('Fleet', fleets, request, settings);

export async function judgeFleet(
  deletion: Deletion<Fleet>,
  needs: MatchNeeds,
  context: Context,
): Promise<Verdict> {
  const { object: fleet, user, orphans } = deletion;
  if (isCachedController(user, context.cluster)) return BY_CONTROLLER;
  if (fleet.locked) return denyLocked(deletion, context);
  if (orphans) return ORPHANS;
  if (fleet.matches === 0) return NO_MATCH;
  const sets = await readSetsOf(fleet, context);
  const templates = templatesInPlay(fleet, isUnread(sets) ? [] : sets);
  return (
    (await judgeAsWorld(deletion, templates, needs, context)) ??
    (isUnread(sets) ? unchecked('the deletion', sets) : warnOfMatches(fleet, templates, context))
  );
}

export async function readSetsOf(
  { name, namespace }: Fleet,
  { cluster, deadline }: Context,
): Promise<Read<GameServerSet[]>> {
  const cached = cluster.cached.cache(gameServerSets)?.lookup(fleetKey(namespace, name));
  if (cached) return cached;
  const listed = cluster.live.all(labelled(gameServerSets, `${FLEET_LABEL}=${name}`), deadline, namespace);
  return attempt(listed.then((sets) => sets.filter((set) => set.fleet === name)));
}

/** A match has the template of its set, which may be older than the Fleet's. If no set shows one, the Fleet's counts. */
function templatesInPlay(fleet: Fleet, sets: GameServerSet[]): Scalable[] {
  const withMatches = sets.filter((set) => set.matches > 0);
  return withMatches.length > 0 ? withMatches : [fleet];
}

async function judgeAsWorld(
  deletion: Deletion<Fleet>,
  templates: Scalable[],
  needs: MatchNeeds,
  context: Context,
): Promise<Verdict | undefined> {
  const { object: fleet, user, target } = deletion;
  const { name, namespace } = fleet;
  const claims = templates.flatMap(({ mounts, templateAllowsDeletion }) =>
    templateAllowsDeletion ? [] : mounts.map(({ claim }) => claim),
  );
  if (claims.length === 0 || !hasOneServer(fleet)) return undefined;

  const worlds = await attempt(
    needs
      .matchesNeeding('claim', (claim) => claims.includes(claim), namespace, context)
      .then((matches) => readWorlds(matches, context.cluster.live, context.deadline)),
  );
  const refusal = (why: string): Pick<Message, 'problem' | 'outcome' | 'warnings'> => ({
    problem: [`Fleet ${namespace}/${name} may not be deleted yet: ${why}.`],
    ...wayBack(deletion, `Fleet ${clip(name, 30)} is scaled to 0, and its match has ended`),
  });
  const lastStep = deleteAfterWait(deletion, target);
  if (isUnread(worlds)) {
    const exemption = exemptionIn(await readExemptions(user, namespace, context), TWO_GAMES);
    const why = `its match may be saving to a claim, and agones-guard could not check that (${clip(worlds.message, 120)})`;
    const steps = [...(await stopSteps({ fleet }, context)), lastStep];
    const denial = {
      ...refusal(why),
      lead: 'Try again in a moment. Or, to let the match finish first:',
      steps,
    };
    return exemption ?? { ...unchecked('the deletion', worlds), denial };
  }
  return judgeWorlds(
    worlds.filter((world) => world.fleet?.name === name),
    {
      code: 'hosts-world',
      user,
      action: 'delete it',
      effect: TWO_GAMES,
      refusal: ({ claim }) =>
        refusal(
          `its match would go on saving to PersistentVolumeClaim ${claim.name}, where a new game could start on the same save`,
        ),
      lastStep,
    },
    context,
  );
}

const namespaceHasOverride = async ({ namespace }: Fleet, { cluster, deadline }: Context): Promise<boolean> =>
  Boolean((await cluster.live.get(namespaces, deadline, namespace))?.override.set);

async function warnOfMatches(fleet: Fleet, templates: Scalable[], context: Context): Promise<Verdict> {
  const all = describeMatches(fleet.matches);
  const ended = templates.reduce((sum, set) => sum + (set.templateAllowsDeletion ? set.matches : 0), 0);
  if (ended >= fleet.matches) return deletionOverridden("matches' template", `ends ${all}`);
  if (await namespaceHasOverride(fleet, context)) return deletionOverridden('namespace', `ends ${all}`);
  if (!context.enforces)
    return allow(
      'would-drain',
      `deleting the Fleet ends ${all}, which enforce mode would have let finish`,
      `agones-guard: this ends ${all} in progress, which enforce mode would have let finish`,
    );

  const kept = describeMatches(fleet.matches - ended);
  const installs = context.cluster.cached.cache(controllers)?.all();
  const idle =
    installs && noController(installs)
      ? "While Agones's controller is down, new ones can start"
      : 'Idle servers go, so no new one can start';
  return allow(
    'drains',
    `the deleted Fleet drains, so ${kept} can finish`,
    ...(ended > 0
      ? [`agones-guard: this ends ${describeMatches(ended)} whose template had the override`]
      : []),
    `agones-guard: ${kept} in progress will run to the end. ${idle}`,
    ...(fleet.override.set ? [`agones-guard: the override ${ALLOW_DELETION} on a Fleet ends no match`] : []),
    'agones-guard: to see the matches that are left, run: agones-guard doctor',
  );
}

async function denyLocked(deletion: Deletion<Fleet>, context: Context): Promise<Verdict> {
  const { object: fleet, user, target } = deletion;
  // These reads only word the denial, so one that fails counts as the worse case.
  const sets = await readSetsOf(fleet, context);
  const mayEndMatches =
    !context.enforces ||
    isUnread(sets) ||
    templatesInPlay(fleet, sets).some(({ templateAllowsDeletion }) => templateAllowsDeletion) ||
    (await namespaceHasOverride(fleet, context).catch(() => true));
  const denial: Message = {
    problem: [
      `Fleet ${fleet.namespace}/${fleet.name} may not be deleted: it is locked by its annotation ${ALLOW_DELETION}: "false".`,
    ],
    ...wayBack(deletion, `Fleet ${clip(fleet.name, 19)} is not locked by ${ALLOW_DELETION}=false`),
    steps: [],
    override: {
      text: [
        `To delete it anyway, which ${mayEndMatches ? 'may end its matches' : 'lets its matches finish'}, take the lock off:`,
      ],
      commands: [annotate(target, { [ALLOW_DELETION]: null })],
      after: ['Then run your command again.'],
    },
  };
  const advice = [...revertAdvice(user), `To delete it, first take off its annotation ${ALLOW_DELETION}.`];
  return deniedDeletion('locked', 'the Fleet is locked', denial, advice.join(' '));
}
