// A game server's pod runs as the SDK's ServiceAccount, which Agones's chart makes only in the namespaces it lists.
import { gameServers } from '../agones/game-servers.js';
import { clusterRoles } from '../agones/parts.js';
import { unlessForbidden } from '../cluster/call.js';
import { accountName } from '../cluster/metadata.js';
import { RESOURCES } from '../cluster/resources.js';
import type { HelmRelease } from '../deployers/ownership.js';
import { patch } from '../kubectl/commands.js';
import { named } from '../kubectl/target.js';
import { serviceAccounts } from '../kubernetes/accounts.js';
import { inNamespace, kubectl, pipe, type Command } from '../output/command.js';
import { say, type Step } from '../output/message.js';
import { unique } from '../output/text.js';
import { reapply } from '../plan/reinstall.js';
import type { Diagnosis, DoctorRun, Found } from './diagnosis.js';
import { fleetHistories } from './fleets.js';
import { installOf, type FoundInstall } from './install.js';

const SDK = 'agones-sdk';

export const sdkAccountMissing: Diagnosis = {
  id: 'sdk-account-missing',
  async find(run) {
    const [all, servers, install] = await Promise.all([
      run.inScope(fleetHistories),
      run.someServers(),
      unlessForbidden(installOf(run)),
    ]);
    const role = install?.controller?.env.SDK_SERVICE_ACCOUNT ?? SDK;
    const users = [...all, ...servers.items.filter(({ set }) => !set)].filter(({ deleting }) => !deleting);
    const accounts = unique(users.map(({ namespace, podAccount }) => `${namespace}/${podAccount ?? role}`));
    const found = accounts.map((each) => {
      const [namespace = '', account = ''] = each.split('/');
      return check(run, namespace, account, role, install);
    });
    return (await Promise.all(found)).flat();
  },
};

async function check(
  run: DoctorRun,
  namespace: string,
  account: string,
  role: string,
  install?: FoundInstall,
): Promise<Found[]> {
  const watch = {
    verb: 'watch',
    group: gameServers.resource.group,
    resource: gameServers.resource.plural,
    namespace,
  };
  const [exists, bound] = await Promise.all([
    run.get(serviceAccounts, account, namespace),
    run.partOf(sdkAccountMissing, run.probes.mayAccount(accountName(namespace, account), watch)),
  ]);
  if (exists && bound !== false) return [];

  const roles = await unlessForbidden(run.all(clusterRoles));
  const restoreRole =
    install && roles && !roles.some(({ name }) => name === role)
      ? [reapply(install, `ClusterRole ${role} is missing too. To restore it,`)]
      : [];
  return [
    {
      severity: 'error',
      object: `ServiceAccount/${namespace}/${account}`,
      cause: exists
        ? `It may not watch GameServers, so no server in ${namespace} can become Ready.`
        : `It does not exist, so every new GameServer in ${namespace} goes to Error.`,
      steps: [...restoreRole, ...repair(namespace, account, role, { exists, bound }, install?.release)],
    },
  ];
}

function repair(
  namespace: string,
  account: string,
  role: string,
  has: { exists?: boolean; bound?: boolean },
  release?: HelmRelease,
): Step[] {
  const binding = `${account}-access`;
  const create = (...args: string[]): Command =>
    pipe(
      kubectl('create', ...args, ...inNamespace(namespace), '--dry-run=client', '-o', 'json'),
      kubectl('apply', '-f', '-'),
    );
  const made = [
    ...(has.exists
      ? []
      : [
          {
            target: named(RESOURCES.serviceAccounts, [{ name: account }], namespace),
            action: create('serviceaccount', account),
          },
        ]),
    ...(has.bound
      ? []
      : [
          {
            target: named(RESOURCES.roleBindings, [{ name: binding }], namespace),
            action: create(
              'rolebinding',
              binding,
              `--clusterrole=${role}`,
              `--user=${accountName(namespace, account)}`,
            ),
          },
        ]),
  ];
  // Without these marks, Helm would refuse to take the objects over.
  const marks = release &&
    account === role && {
      labels: { 'app.kubernetes.io/managed-by': 'Helm' },
      annotations: {
        'meta.helm.sh/release-name': release.name,
        'meta.helm.sh/release-namespace': release.namespace,
      },
    };
  const commands = made.flatMap(({ target, action }): Command[] =>
    marks ? [action, patch(target, { metadata: marks })] : [action],
  );
  return [
    { text: ['Fix it now. Agones replaces the failed servers of a Fleet within a minute:'], commands },
    ...(account === role
      ? [
          say(
            `To fix it for good, add ${namespace} to gameservers.namespaces in the values of Agones's chart.`,
          ),
        ]
      : []),
  ];
}
