// A game server's pod runs as the SDK's ServiceAccount, which Agones's chart makes only in the namespaces it lists.
import { BUDGET, BUDGET_FLAGS, gameBudgets } from '../../../agones/install/budget.js';
import { gameServers } from '../../../agones/servers/game-servers.js';
import { clusterRoles } from '../../../agones/install/parts.js';
import type { Resource } from '../../../kubernetes/client/call.js';
import { accountName } from '../../../kubernetes/client/metadata.js';
import { RESOURCES } from '../../../kubernetes/client/resources.js';
import { attempt, ifPermitted, isUnread, seenIn } from '../../../kubernetes/client/unread.js';
import { marksOf, type Deployer, type HelmRelease } from '../../../kubernetes/deploy-tools/ownership.js';
import { patch } from '../../../plan/kubectl/commands.js';
import { named } from '../../../plan/kubectl/target.js';
import { serviceAccounts } from '../../../kubernetes/kinds/accounts.js';
import { inNamespace, kubectl, pipe, type Command } from '../../../output/command.js';
import type { Finding } from '../../rendering/findings.js';
import { say, type Step } from '../../../output/message.js';
import { unique } from '../../../output/text.js';
import { flatEach, seeAbove, type Diagnosis, type DoctorRun, type Found } from '../../run.js';
import { reapplyStep, recordOf } from '../../evidence/releases.js';
import { objectOf } from '../../evidence/fleet-servers.js';
import { deployerOf, inCharge, installOf } from '../../evidence/install.js';
import { installIncomplete } from '../install/install-incomplete.js';
import { releaseStuck } from '../install/release-stuck.js';

const SDK = 'agones-sdk';

/** A ServiceAccount that games run as. `role` is the name of Agones's own, and of its ClusterRole. */
interface SdkUse {
  namespace: string;
  account: string;
  role: string;
}

export async function sdkRole(run: DoctorRun): Promise<string> {
  const found = await run.ifAllowed(
    `whether Agones's account for games is still named ${SDK}`,
    run.controllers(),
  );
  return inCharge(seenIn(found))?.env.SDK_SERVICE_ACCOUNT ?? SDK;
}

export const sdkAccountMissing: Diagnosis = {
  id: 'sdk-account-missing',
  async find(run) {
    const [all, servers, role, install] = await Promise.all([
      run.fleets(),
      run.someServers(),
      sdkRole(run),
      ifPermitted(installOf(run)),
    ]);
    const lone = run.fleet ? [] : servers.items.filter(({ set }) => !set);
    const users = [...all, ...lone].filter(({ deleting }) => !deleting);
    const accounts = unique(users.map(({ namespace, podAccount }) => `${namespace}/${podAccount ?? role}`));
    return flatEach(accounts, (each) => {
      const [namespace = '', account = ''] = each.split('/');
      return check(run, { namespace, account, role }, isUnread(install) ? undefined : deployerOf(install));
    });
  },
};

async function check(run: DoctorRun, use: SdkUse, deployer?: Deployer): Promise<Found[]> {
  const { namespace, account } = use;
  const { group, plural } = gameServers.resource;
  const user = accountName(namespace, account);
  const [exists, bound, budgets] = await Promise.all([
    run.get(serviceAccounts, account, namespace),
    run.partOf(
      sdkAccountMissing,
      run.probes.mayAccount(user, { verb: 'watch', group, resource: plural, namespace }),
    ),
    run.detail("which namespaces have Agones's disruption budget", run.inScope(gameBudgets)),
  ]);
  const hasBudget = seenIn(budgets).includes(namespace);
  if (exists && bound !== false) {
    if (!hasBudget && !isUnread(budgets))
      run.note(
        `Namespace ${namespace} lacks PodDisruptionBudget ${BUDGET}, so a node drain ends its matches. To get it, ${forGood(namespace)}.`,
        'no-budget',
      );
    return [];
  }

  const causedBy = await halfRemoved(run, use, deployer);
  return [
    {
      severity: 'error',
      object: `ServiceAccount/${namespace}/${account}`,
      cause: exists
        ? `It may not watch GameServers, so no server in ${namespace} can become Ready, and no match there can end itself.`
        : `It does not exist, so every new GameServer in ${namespace} goes to Error, and those that run cannot reach Agones.`,
      steps: [
        ...(causedBy
          ? [seeAbove(causedBy)]
          : await repair(run, use, { exists: Boolean(exists), bound: bound === true, hasBudget }, deployer)),
        ...(exists
          ? []
          : [
              say(
                'Then run `agones-guard doctor` again. Servers that already run keep a token that no longer works.',
              ),
            ]),
      ],
      causedBy,
      alike: exists ? 'unbound' : 'missing',
    },
  ];
}

const forGood = (namespace: string): string =>
  `add ${namespace} to gameservers.namespaces in the values of Agones's chart`;

/** The finding about a Helm release that has this account, and whose repair therefore restores it. */
async function halfRemoved(
  run: DoctorRun,
  { namespace, account }: SdkUse,
  agones?: Deployer,
): Promise<Finding | undefined> {
  const own = (await run.fleets()).find(
    (fleet) => fleet.namespace === namespace && fleet.podAccount === account,
  )?.release;
  const release = own ?? agones?.release;
  if (!release) return undefined;
  const record = await run.detail(
    `whether Helm release ${release.name} has that account`,
    recordOf(run, release),
  );
  if (isUnread(record) || !record?.object('ServiceAccount', { namespace, name: account })) return undefined;
  if (!own) return (await run.causes(installIncomplete))[0];
  return (await run.causes(releaseStuck)).find(({ object }) => object === objectOf('HelmRelease', own));
}

async function repair(
  run: DoctorRun,
  { namespace, account, role }: SdkUse,
  { exists, bound, hasBudget }: { exists: boolean; bound: boolean; hasBudget: boolean },
  deployer?: Deployer,
): Promise<Step[]> {
  const roles = await run.detail(`whether ClusterRole ${role} exists`, run.all(clusterRoles));
  const lostRole = deployer && !isUnread(roles) && !roles.some(({ name }) => name === role);
  const record = deployer?.release && (await attempt(recordOf(run, deployer.release)));
  const isListed = !isUnread(record) && record?.object('ServiceAccount', { namespace, name: account });
  // Without its marks, Helm would refuse to take the objects over.
  const create = creator(namespace, account === role ? deployer?.release : undefined);
  const binding = [`--clusterrole=${role}`, `--user=${accountName(namespace, account)}`];
  const commands = [
    ...(exists ? [] : create(RESOURCES.serviceAccounts, account)),
    ...(bound ? [] : create(RESOURCES.roleBindings, `${account}-access`, ...binding)),
  ];
  const budget: Step = {
    text: ["Restore Agones's disruption budget too, or the next node drain ends matches:"],
    commands: creator(namespace, deployer?.release)(RESOURCES.disruptionBudgets, BUDGET, ...BUDGET_FLAGS),
  };
  return [
    ...(lostRole
      ? [await reapplyStep(run, deployer, `ClusterRole ${role} is missing too. To restore it,`)]
      : []),
    { text: ['Fix it now. Agones replaces the failed servers of a Fleet within a minute:'], commands },
    ...(hasBudget ? [] : [budget]),
    ...(account === role && !isListed
      ? [say(`To fix it for good, ${forGood(namespace)}, unless it is there.`)]
      : []),
  ];
}

const creator =
  (namespace: string, release?: HelmRelease) =>
  (resource: Resource, name: string, ...flags: string[]): Command[] => {
    const type = resource.plural.slice(0, -1);
    const made = kubectl(
      'create',
      type,
      name,
      ...flags,
      ...inNamespace(namespace),
      '--dry-run=client',
      '-o',
      'json',
    );
    const metadata = { labels: { 'app.kubernetes.io/managed-by': 'Helm' }, annotations: marksOf(release) };
    return [
      pipe(made, kubectl('apply', '-f', '-')),
      ...(release ? [patch(named(resource, [{ name }], namespace), { metadata })] : []),
    ];
  };
