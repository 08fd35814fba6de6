// Helm goes on after a denied deletion, so a game's release can be left with its Fleet and without the rest.
import { autoscalers } from '../../../agones/autoscalers.js';
import { fleetKey } from '../../../agones/fleets.js';
import { isMatch } from '../../../agones/servers/game-servers.js';
import { gamesOf } from '../../../agones/games.js';
import type { ListedServer } from '../../../agones/servers/server-list.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { isUnread } from '../../../kubernetes/client/unread.js';
import { helmRecords, type ReleaseRecord, type Revision } from '../../../kubernetes/deploy-tools/helm.js';
import {
  describeOwner,
  type GitOpsOwner,
  type HelmRelease,
} from '../../../kubernetes/deploy-tools/ownership.js';
import { helm, inNamespace, type Command } from '../../../output/command.js';
import { duration } from '../../rendering/findings.js';
import { say, type Step } from '../../../output/message.js';
import { clip, fitted } from '../../../output/text.js';
import { fleetPlan } from '../../../plan/drain.js';
import { stepsOf } from '../../../plan/plan.js';
import { flatEach, groupBy, prefaced, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { recordOf, revisionsOf, rollbackCommand } from '../../evidence/releases.js';
import { fleetDetails, type FleetDetail } from '../../evidence/fleets.js';
import { isOlderThan } from '../../evidence/fleet-servers.js';

/** Twice Helm's default timeout. */
const PENDING_MS = 10 * 60_000;
/** More Fleets than this get one line of advice, in place of each one's commands. */
const MAX_PLANS = 2;

export const releaseStuck: Diagnosis = {
  id: 'release-stuck',
  async find(run) {
    const [all, servers] = await Promise.all([run.inScope(fleetDetails), run.allServers()]);
    const games = [...all, ...servers.filter(({ set }) => !set)].filter(
      ({ release, deleting }) => release && !deleting,
    );
    const releases = [...groupBy(games, ({ release }) => `${release?.namespace}/${release?.name}`).values()];
    const wanted = releases.filter((own) => !run.fleet || own.some(({ name }) => name === run.fleet));
    return flatEach(wanted, (own) => check(run, own));
  },
};

type Game = FleetDetail | ListedServer;

const isFleet = (game: Game): game is FleetDetail => 'template' in game;
const kindOf = (game: Game): string => (isFleet(game) ? 'Fleet' : 'GameServer');

async function check(run: DoctorRun, games: Game[]): Promise<Found[]> {
  const { release, owner } = games[0] ?? {};
  // Argo CD keeps no release. These marks are left from before it took over.
  if (!release || owner?.kind === 'Argo CD Application') return [];
  const question = `whether a Helm release in ${release.namespace} is stuck`;
  const [revisions, record] = await Promise.all([
    run.ifAllowed(question, revisionsOf(run, release)),
    run.ifAllowed(question, recordOf(run, release)),
  ]);
  if (isUnread(revisions)) return [];
  const [latest] = revisions;
  const isPending = latest?.status.startsWith('pending-') && isOlderThan(PENDING_MS, latest.createdAt);
  if (!latest || !(isPending || ['failed', 'uninstalling'].includes(latest.status))) {
    // Flux may keep its record in another namespace.
    if (!owner && !isUnread(record) && !latest?.status.startsWith('pending-'))
      noteForgotten(run, release, games, record);
    return [];
  }

  const uninstalling = latest.status === 'uninstalling';
  const known = isUnread(record) ? undefined : record;
  const said =
    known?.description && latest.status === 'failed' ? ` Helm says: ${clip(known.description, 400)}` : '';
  const effect = uninstalling
    ? `Its uninstall did not remove ${fitted(
        games.map((game) => `${kindOf(game)} ${game.name}`),
        80,
      )}, but may have removed the rest, such as an autoscaler or the account that the games run as. No upgrade works.`
    : isPending
      ? `It has been so for ${duration(Date.now() - latest.createdAt)}, and no upgrade works meanwhile.`
      : 'Only a part of its last change may have been applied.';
  const onward = uninstalling
    ? await finishUninstall(run, release, games)
    : [
        say(
          `To go on instead, ${isPending ? 'run step 1 all the same' : 'fix what Helm names'}, and upgrade again.`,
        ),
      ];
  return [
    {
      severity: latest.status === 'failed' ? 'warning' : 'error',
      object: `HelmRelease/${release.namespace}/${release.name}`,
      cause: `It is left \`${latest.status}\`. ${effect}${said}`,
      steps: owner
        ? throughFlux(owner, (await rollbackCommand(run, release)) ?? [], uninstalling)
        : [await goBack(run, release, games, revisions, known), ...onward],
      alike: latest.status,
    },
  ];
}

function noteForgotten(run: DoctorRun, release: HelmRelease, games: Game[], record?: ReleaseRecord): void {
  const known = record?.status === 'uninstalled' ? undefined : record;
  for (const { namespace, name } of games.filter((game) => isFleet(game) && !known?.object('Fleet', game)))
    run.note(
      `Fleet ${namespace}/${name} still runs, but Helm release ${release.name} no longer has it${record ? '' : ', unless Helm keeps its records outside Secrets'}. Put it back in the chart, or retire it with \`agones-guard teardown ${namespace} --fleet ${name}\`.`,
      'forgotten',
    );
}

/** A rollback deletes what only the latest revision has. */
async function goBack(
  run: DoctorRun,
  release: HelmRelease,
  games: Game[],
  revisions: Revision[],
  latest?: ReleaseRecord,
): Promise<Step> {
  const { secret } = revisions.find(({ status }) => status === 'deployed') ?? revisions[0] ?? {};
  const good = await run.detail(
    'what a rollback would delete',
    run.get(helmRecords, secret ?? '', release.namespace),
  );
  const added = games.filter((game) => isUnread(good) || !good?.object(kindOf(game), game));
  const accounts = ['ServiceAccount', 'RoleBinding'].flatMap((kind) =>
    (latest?.objects(kind) ?? [])
      .map(({ metadata: { name, namespace } }) => ({ name, namespace: namespace || release.namespace }))
      .filter((each) => isUnread(good) || !good?.object(kind, each))
      .map(({ name }) => `${kind} ${name}`),
  );
  return {
    text: [
      'To go back, check that no helm command is still running on it, and apply its last deployed revision again.',
      ...(accounts.length > 0
        ? [
            `That deletes ${fitted(accounts, 80)}. If a match depends on that, let it end first, or it could never tell Agones.`,
          ]
        : []),
      added.length > 0
        ? `This ends any match on ${fitted(namesOf(added), 80)}, which that revision may not have:`
        : 'No match ends:',
    ],
    commands: [(await rollbackCommand(run, release)) ?? []],
  };
}

const CHECK_TOKENS = say(
  "Run `agones-guard doctor` again. If that made the games' ServiceAccount anew, a match that was running cannot end by itself.",
);

async function finishUninstall(run: DoctorRun, release: HelmRelease, games: Game[]): Promise<Step[]> {
  const lead =
    'To keep the games, stop here. To go on with the uninstall, run step 1 all the same, since matches may need what it restores.';
  const own = games.filter(isFleet);
  if (own.length > MAX_PLANS || own.length < games.length)
    return [
      say(
        lead,
        'Then retire each Fleet with `agones-guard teardown --fleet`, let any other match end, and uninstall again.',
      ),
    ];
  const [servers, scalers, record] = await Promise.all([
    run.allServers(),
    run.inScope(autoscalers),
    recordOf(run, release),
  ]);
  // The rollback brings back the release's own autoscalers.
  const restored = (record?.objects('FleetAutoscaler') ?? []).flatMap(
    (raw) => autoscalers.parse({ ...raw, metadata: { namespace: release.namespace, ...raw.metadata } }) ?? [],
  );
  const all = [
    ...new Map([...restored, ...scalers].map((each) => [fleetKey(each.namespace, each.name), each])).values(),
  ];
  const retire = own.flatMap((fleet) => {
    const matches = servers.filter(
      (server) => isMatch(server) && server.fleet === fleet.name && server.namespace === fleet.namespace,
    );
    return stepsOf(fleetPlan(gamesOf(fleet, all, matches, false)));
  });
  const uninstall: Step = {
    text: ['Uninstall it again:'],
    commands: [helm('uninstall', release.name, ...inNamespace(release.namespace))],
  };
  const steps = prefaced(lead, [...retire, uninstall]);
  return record?.objects('ServiceAccount').length ? [CHECK_TOKENS, ...steps] : steps;
}

/** Flux would undo a rollback, unless it is suspended first. */
const throughFlux = (owner: GitOpsOwner, rollback: Command, uninstalling: boolean): Step[] =>
  uninstalling
    ? [
        {
          text: [
            `To go back, suspend ${describeOwner(owner)} and the Kustomization that applies it.`,
            'Then run this, put the HelmRelease back in Git, and resume both:',
          ],
          commands: [rollback],
        },
        say(
          'To go on instead, retire each Fleet with `agones-guard teardown --fleet`. Flux then finishes its uninstall.',
        ),
      ]
    : [
        say(
          `Revert the change in Git to go back, or fix it there to go on. Then have ${describeOwner(owner)} reconcile.`,
        ),
      ];
