// A game server's pod runs as the SDK's ServiceAccount, which Agones's chart makes only in the namespaces it lists.
import { BUDGET, BUDGET_FLAGS, gameBudgets } from '../agones/budget.js';
import { gameServers } from '../agones/game-servers.js';
import { clusterRoles } from '../agones/parts.js';
import type { Resource } from '../cluster/call.js';
import { accountName } from '../cluster/metadata.js';
import { RESOURCES } from '../cluster/resources.js';
import { ifPermitted, isUnread, seenIn } from '../cluster/unread.js';
import { marksOf, type HelmRelease } from '../deployers/ownership.js';
import { patch } from '../kubectl/commands.js';
import { named } from '../kubectl/target.js';
import { serviceAccounts } from '../kubernetes/accounts.js';
import { inNamespace, kubectl, pipe, type Command } from '../output/command.js';
import { say, type Step } from '../output/message.js';
import { unique } from '../output/text.js';
import { reapply } from '../plan/reinstall.js';
import { flatEach, type Diagnosis, type DoctorRun, type Found } from './diagnosis.js';
import { deployerOf, installOf, type Deployer } from './install.js';

const SDK = 'agones-sdk';

/** A ServiceAccount that games run as. `role` is the name of Agones's own, and of its ClusterRole. */
interface SdkUse {
  namespace: string;
  account: string;
  role: string;
}

export const sdkAccountMissing: Diagnosis = {
  id: 'sdk-account-missing',
  async find(run) {
    const [all, servers, install] = await Promise.all([
      run.fleets(),
      run.someServers(),
      run.detail(
        `whether Agones's account for games is still named ${SDK}`,
        await ifPermitted(installOf(run)),
      ),
    ]);
    const known = isUnread(install) ? undefined : install;
    const role = known?.controller?.env.SDK_SERVICE_ACCOUNT ?? SDK;
    const users = [...all, ...servers.items.filter(({ set }) => !set)].filter(({ deleting }) => !deleting);
    const accounts = unique(users.map(({ namespace, podAccount }) => `${namespace}/${podAccount ?? role}`));
    return flatEach(accounts, (each) => {
      const [namespace = '', account = ''] = each.split('/');
      return check(run, { namespace, account, role }, known && deployerOf(known));
    });
  },
};

async function check(run: DoctorRun, use: SdkUse, deployer?: Deployer): Promise<Found[]> {
  const { namespace, account, role } = use;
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
  const forGood = `add ${namespace} to gameservers.namespaces in the values of Agones's chart`;
  if (exists && bound !== false) {
    if (!hasBudget && !isUnread(budgets))
      run.notes.add(
        `Namespace ${namespace} lacks PodDisruptionBudget ${BUDGET}, so a node drain ends its matches. To get it, ${forGood}.`,
      );
    return [];
  }

  const roles = await run.detail(`whether ClusterRole ${role} exists`, run.all(clusterRoles));
  const lostRole = deployer && !isUnread(roles) && !roles.some(({ name }) => name === role);
  // Without its marks, Helm would refuse to take the objects over.
  const create = creator(namespace, account === role ? deployer?.release : undefined);
  const binding = [`--clusterrole=${role}`, `--user=${user}`];
  const commands = [
    ...(exists ? [] : create(RESOURCES.serviceAccounts, account)),
    ...(bound === true ? [] : create(RESOURCES.roleBindings, `${account}-access`, ...binding)),
  ];
  const budget: Step = {
    text: ["Restore Agones's disruption budget too, or the next node drain ends matches:"],
    commands: creator(namespace, deployer?.release)(RESOURCES.disruptionBudgets, BUDGET, ...BUDGET_FLAGS),
  };
  return [
    {
      severity: 'error',
      object: `ServiceAccount/${namespace}/${account}`,
      cause: exists
        ? `It may not watch GameServers, so no server in ${namespace} can become Ready.`
        : `It does not exist, so every new GameServer in ${namespace} goes to Error.`,
      steps: [
        ...(lostRole ? [reapply(deployer, `ClusterRole ${role} is missing too. To restore it,`)] : []),
        { text: ['Fix it now. Agones replaces the failed servers of a Fleet within a minute:'], commands },
        ...(hasBudget ? [] : [budget]),
        ...(account === role ? [say(`To fix it for good, ${forGood}.`)] : []),
      ],
    },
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
