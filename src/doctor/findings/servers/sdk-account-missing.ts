// A game server's pod runs as the SDK's ServiceAccount, which Agones's chart makes only in the namespaces it lists.
import { describeMatches } from '../../../agones/games.js';
import { endByHand } from '../../evidence/shut-down.js';
import { BUDGET, BUDGET_FLAGS, gameBudgets } from '../../../agones/install/budget.js';
import { gameServers } from '../../../agones/servers/game-servers.js';
import { clusterRoles } from '../../../agones/install/parts.js';
import type { Resource } from '../../../kubernetes/client/call.js';
import { accountName } from '../../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../../kubernetes/client/resources.js';
import { attempt, ifPermitted, isUnread } from '../../../kubernetes/client/unread.js';
import { marksOf, type Deployer, type HelmRelease } from '../../../kubernetes/deploy-tools/ownership.js';
import { patch } from '../../../plan/kubectl/commands.js';
import { named } from '../../../plan/kubectl/target.js';
import { isAccountName, serviceAccounts } from '../../../kubernetes/kinds/accounts.js';
import { kubectl, type Command } from '../../../output/command.js';
import type { Finding } from '../../rendering/findings.js';
import { say, type Step } from '../../../output/message.js';
import { clip } from '../../../output/text.js';
import { flatEach, knownCause, seeAbove, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { reapplyStep, recordOf } from '../../evidence/releases.js';
import { accountsInUse, sdkRole, type AccountUse } from '../../evidence/accounts.js';
import { drainRuleCovers } from '../../evidence/drain.js';
import { objectOf } from '../../evidence/fleet-servers.js';
import { deployerOf, infoAt, installOf } from '../../evidence/install.js';
import { installIncomplete } from '../install/install-incomplete.js';
import { releaseStuck } from '../install/release-stuck.js';

export const sdkAccountMissing: Diagnosis = {
  id: 'sdk-account-missing',
  async find(run) {
    const [uses, install] = await Promise.all([accountsInUse(run), ifPermitted(installOf(run))]);
    const deployer = isUnread(install) ? undefined : deployerOf(install);
    return flatEach(uses, async (use) =>
      isAccountName(use.account) ? check(run, use, deployer) : [misnamed(use)],
    );
  },
};

const misnamed = ({ namespace, account }: AccountUse): Found => ({
  severity: 'error',
  object: `ServiceAccount/${namespace}/${account}`,
  cause: `A template in ${namespace} names it, but no ServiceAccount can be called ${JSON.stringify(clip(account, 100))}, so those servers go to Error.`,
  steps: [say('Correct the serviceAccountName in that template, or take it out.')],
});

/** The account was most likely removed on purpose, with its Fleet, so this does not offer to make it again. */
const strandedMatches = ({ namespace, account, servers }: AccountUse, exists: boolean): Found => ({
  severity: 'warning',
  object: `ServiceAccount/${namespace}/${account}`,
  cause:
    `It ${exists ? 'may not watch GameServers' : 'does not exist'}, so ${describeMatches(servers.length)} cannot tell Agones when the game ends. ` +
    'Only matches of a deleted Fleet or an old template run as it, and no new server needs it.',
  steps: endByHand(servers),
  alike: 'retired',
});

async function check(run: DoctorRun, use: AccountUse, deployer?: Deployer): Promise<Found[]> {
  const { namespace, account } = use;
  const { group, plural } = gameServers.resource;
  const user = accountName(namespace, account);
  const [exists, bound, budgets] = await Promise.all([
    run.get(serviceAccounts, account, namespace),
    run.orSkip(
      sdkAccountMissing,
      run.probes.mayAccount(user, { verb: 'watch', group, resource: plural, namespace }),
    ),
    run.orNote("which namespaces have Agones's disruption budget", attempt(run.inScope(gameBudgets))),
  ]);
  const hasBudget = isUnread(budgets) || budgets.includes(namespace);
  if (exists && bound !== false) {
    if (!hasBudget)
      run.note(
        `Namespace ${namespace} lacks PodDisruptionBudget ${BUDGET}, ${await effectOfMissingBudget(run, namespace)}. To get it, ${lastingFix(namespace)}.`,
        'no-budget',
      );
    return [];
  }

  const causedBy = await brokenReleaseOf(run, use, deployer);
  if (use.isRetired && !causedBy) return [strandedMatches(use, Boolean(exists))];
  const state = { exists: Boolean(exists), bound: bound === true, hasBudget };
  const steps = causedBy ? [seeAbove(causedBy)] : await repair(run, use, state, deployer);
  const again = say(
    'Then run `agones-guard doctor` again. Servers that already run keep a token that no longer works.',
  );
  return [
    {
      severity: 'error',
      object: `ServiceAccount/${namespace}/${account}`,
      cause: exists
        ? `It may not watch GameServers, so no server in ${namespace} can become Ready, and no match there can end itself.`
        : `It does not exist, so every new GameServer in ${namespace} goes to Error, and those that run cannot reach Agones.`,
      steps: exists ? steps : [...steps, again],
      causedBy,
      alike: exists ? 'unbound' : 'missing',
    },
  ];
}

async function effectOfMissingBudget(run: DoctorRun, namespace: string): Promise<string> {
  const covered = await attempt(drainRuleCovers(run));
  if (isUnread(covered))
    return "so a node drain waits for its matches only if the guard's drain rule enforces";
  return covered.has(namespace)
    ? 'so a node drain waits for its matches only while the guard is up'
    : 'so a node drain does not wait for its matches';
}

const lastingFix = (namespace: string): string =>
  `add ${namespace} to gameservers.namespaces in the values of Agones's chart`;

/** The finding about a Helm release that has this account, and whose repair therefore restores it. */
async function brokenReleaseOf(
  run: DoctorRun,
  { namespace, account }: AccountUse,
  agones?: Deployer,
): Promise<Finding | undefined> {
  const own = (await run.fleets()).find(
    (fleet) => fleet.namespace === namespace && fleet.podAccount === account,
  )?.release;
  const release = own ?? agones?.release;
  if (!release) return undefined;
  const record = await run.orNote(
    `whether Helm release ${release.name} has that account`,
    attempt(recordOf(run, release)),
  );
  if (isUnread(record) || !record?.object('ServiceAccount', { namespace, name: account })) return undefined;
  if (!own) return knownCause(run, installIncomplete);
  return knownCause(run, releaseStuck, [objectOf('HelmRelease', own)]);
}

async function repair(
  run: DoctorRun,
  { namespace, account }: AccountUse,
  { exists, bound, hasBudget }: { exists: boolean; bound: boolean; hasBudget: boolean },
  deployer?: Deployer,
): Promise<Step[]> {
  const role = await sdkRole(run);
  const roles = await run.orNote(`whether ClusterRole ${role} exists`, attempt(run.all(clusterRoles)));
  const lostRole = deployer && !isUnread(roles) && !roles.some(({ name }) => name === role);
  const record = deployer?.release && (await attempt(recordOf(run, deployer.release)));
  const isListed = !isUnread(record) && record?.object('ServiceAccount', { namespace, name: account });
  // Without the release's label and annotations, Helm would refuse to take the new objects over.
  const create = createCommandsIn(namespace, account === role ? deployer?.release : undefined);
  const [binding, user] = [`${account}-access`, `--user=${accountName(namespace, account)}`];
  const taken = await run.orNote(
    `whether RoleBinding ${binding} exists`,
    attempt(infoAt(run, RESOURCES.roleBindings, binding, namespace)),
  );
  const bind =
    taken && !isUnread(taken)
      ? [kubectl('set', 'subject', 'rolebinding', binding, user, '-n', namespace)]
      : create(RESOURCES.roleBindings, binding, `--clusterrole=${role}`, user);
  const commands = [...(exists ? [] : create(RESOURCES.serviceAccounts, account)), ...(bound ? [] : bind)];
  const budget: Step = {
    text: [
      `The namespace lacks Agones's disruption budget, ${await effectOfMissingBudget(run, namespace)}. Restore that too:`,
    ],
    commands: createCommandsIn(namespace, deployer?.release)(
      RESOURCES.disruptionBudgets,
      BUDGET,
      ...BUDGET_FLAGS,
    ),
  };
  return [
    ...(lostRole
      ? [await reapplyStep(run, deployer, `ClusterRole ${role} is missing too. To restore it,`)]
      : []),
    {
      text: [
        ...(exists || account === role
          ? []
          : [
              "If the name is misspelt, correct the template's serviceAccountName, and stop here. Otherwise:",
            ]),
        'Fix it now. Agones replaces the failed servers of a Fleet within a minute:',
      ],
      commands,
    },
    ...(hasBudget ? [] : [budget]),
    ...(account === role && !isListed
      ? [say(`To fix it for good, ${lastingFix(namespace)}, unless it is there.`)]
      : []),
  ];
}

const createCommandsIn =
  (namespace: string, release?: HelmRelease) =>
  (resource: Resource, name: string, ...flags: string[]): Command[] => {
    const type = resource.plural.slice(0, -1);
    const metadata = { labels: { 'app.kubernetes.io/managed-by': 'Helm' }, annotations: marksOf(release) };
    return [
      kubectl('create', type, name, ...flags, '-n', namespace),
      ...(release ? [patch(named(resource, [{ name }], namespace), { metadata })] : []),
    ];
  };
