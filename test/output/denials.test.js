// Every rule's denial keeps to the limits, however long the names and however many the namespaces.
import t from 'tap';
import { RULES } from '../../dist/rules/index.js';
import { commandsIn } from '../sandbox/index.js';
import * as make from '../sandbox/objects.js';
import { released, releasing } from '../support/offline/draining.js';
import {
  activeAutoscaler,
  admit,
  DELETING,
  fleetWith,
  hookAccount,
  install,
  ownConfiguration,
  releasedBy,
  withMetadata,
  withPods,
} from '../support/offline/fake-cluster.js';
import { worldIn } from '../support/offline/worlds.js';
import { creation, deletion, eviction, removal, write } from '../support/reviews.js';

const OWNERS = {
  none: {},
  'Argo CD': { annotations: { 'argocd.argoproj.io/tracking-id': 'games:x' } },
  Flux: { labels: { 'helm.toolkit.fluxcd.io/name': 'agones', 'helm.toolkit.fluxcd.io/namespace': 'flux' } },
};

const ARGO_CD = { userInfo: { username: 'system:serviceaccount:argocd:argocd-application-controller' } };
const PIPELINE = { userInfo: { username: 'system:serviceaccount:ci:deployer' } };

/** Each row: the rule, the request, and the most lines that its denial may take. */
function clusterWith({ length, spaces, drains, owner, helm = true, available = true, extras = false }) {
  const long = (name, most = 63) => name.padEnd(Math.min(length, most), 'x');
  const [home, release, fleetName, nodeName] = [
    long('agones'),
    long('agones', 53),
    long('arena', 57),
    long('node'),
  ];
  const names = Array.from({ length: spaces }, (_, index) => long(`games-${index}`));
  const [namespace] = names;
  const { annotations, labels } = OWNERS[owner];
  const marks = { annotations: { ...(helm && releasedBy(release, home)), ...annotations }, labels };
  const gamesIn = (name) => {
    const status = { replicas: 3, allocatedReplicas: 1, readyReplicas: 2 };
    const [fleet, set, ...servers] = fleetWith(name, fleetName, ['Allocated', 'Ready', 'Ready'], status);
    return [
      make.namespace(name),
      ...[fleet, activeAutoscaler(name, fleetName, { name: long('scaler') })].map((each) =>
        withMetadata(each, OWNERS[owner]),
      ),
      { ...set, status },
      ...servers,
      make.gameServer(name, long('lone-match'), extras ? 'Allocated' : 'Shutdown'),
      ...(extras ? [...released(name, long('old', 57), 1), make.gameServer(name, long('lone-idle'))] : []),
    ];
  };
  const [configuration, binding] = releasing();
  configuration.webhooks = [...ownConfiguration().webhooks, ...(drains ? configuration.webhooks : [])];
  const [savesIn, worldName] = [long('saves'), long('world', 57)];
  const renamed = JSON.stringify(worldIn(savesIn))
    .replace(/"world(?=["-])/g, `"${worldName}`)
    .replaceAll('"claimName":"save"', `"claimName":"${long('save')}"`);
  const saved = JSON.parse(renamed);
  saved.fleet = withMetadata(saved.fleet, marks);
  saved.claim = withMetadata(saved.claim, { name: long('save'), ...marks });
  const mistake = extras ? { labels: { ...labels, 'agones-guard/allow-deletion': 'true' } } : {};
  saved.claim = withMetadata(saved.claim, mistake);
  const applications = [
    { metadata: { name: 'last' }, spec: { syncPolicy: { syncOptions: ['PruneLast=true'] } } },
    { metadata: { name: 'deleted', ...DELETING } },
  ].map((each) => withMetadata({ kind: 'Application', ...each }, { namespace: 'argocd' }));
  const node = { ...make.node(nodeName), spec: { unschedulable: true } };
  const objects = [
    configuration,
    binding,
    node,
    ...applications,
    ...Object.values(saved),
    activeAutoscaler(savesIn, worldName, { name: long('scaler') }),
    ...install(home, { available, ...marks }),
    ...withPods(names.flatMap(gamesIn), { node: nodeName }),
  ];
  const first = (kind) => objects.find((each) => each.kind === kind && each.metadata.namespace === namespace);
  const [account, roleBinding] = make.sdkAccess(namespace).map((each) => withMetadata(each, marks));
  const lock = { annotations: { 'agones-guard/allow-deletion': 'false' } };
  // Only an install that must be removed object by object may take more.
  const more = helm && owner !== 'Flux' ? 0 : 20;
  const hook = withMetadata(hookAccount(home, { release }), {
    annotations: { 'helm.sh/hook': 'pre-delete', ...annotations },
  });
  const scaled = (fields) => write(namespace, fleetName, 3, 9, fields);
  const trackedBy = (application, object) =>
    withMetadata(object, { annotations: { 'argocd.argoproj.io/tracking-id': `${application}:x` } });
  const successor = withMetadata(saved.fleet, { name: long('next', 57) });
  const rows = [
    ['namespace', deletion(home, mistake), 24 + more],
    ['namespace', deletion(namespace, mistake), 18],
    ['uninstall', creation(hook), 20 + more],
    [
      'uninstall',
      removal(withMetadata(make.crd('multicluster.agones.dev', 'GameServerAllocationPolicy'), marks)),
    ],
    ['match', removal(withMetadata(first('Fleet'), lock))],
    ['match', removal(first('GameServerSet'))],
    ['match', removal(withMetadata(first('GameServer'), mistake))],
    ['pod', removal(first('Pod'))],
    ['pod', removal(account)],
    ['pod', removal(roleBinding)],
    ...[{}, PIPELINE, ARGO_CD].flatMap((user) => [
      ['match', removal(saved.fleet, user)],
      ['match', creation(successor, user)],
      ['pod', removal(saved.claim, user)],
      [
        'match',
        removal(
          withMetadata(saved.fleet, { annotations: { ...marks.annotations, ...lock.annotations } }),
          user,
        ),
      ],
    ]),
    ...['last', 'deleted', 'other'].flatMap((application) =>
      [account, roleBinding].map((each) => ['pod', removal(trackedBy(application, each), ARGO_CD)]),
    ),
    ['pod', removal(trackedBy('games', make.sdkAccess(savesIn)[0]), ARGO_CD)],
    ...[account, roleBinding, first('Pod')].map((each) => [
      'pod',
      removal(withMetadata(each, mistake), PIPELINE),
    ]),
    ['match', removal(withMetadata(first('GameServer'), mistake), PIPELINE)],
    ['drain', removal(withMetadata(node, mistake), PIPELINE)],
    ['drain', removal(node)],
    ['drain', eviction(namespace, first('Pod').metadata.name)],
    ...(extras ? [['drain', eviction(namespace, long('lone-idle'))]] : []),
    ...(available
      ? [
          ['fleet', scaled({ scale: true })],
          [
            'fleet',
            scaled({
              metadata: { annotations: releasedBy(release, namespace) },
              options: { fieldManager: 'helm' },
            }),
          ],
          ['fleet', scaled({ options: { fieldManager: 'kubectl-client-side-apply' } })],
        ]
      : []),
  ];
  return { objects, rows };
}

/** Two names of 63 characters leave no room for any command, so a name counts as 30 at the most. */
const lengthOf = (command) => command.replace(/[\w-]*xxx[\w-]*/g, (name) => name.slice(0, 30)).length;

function faultsOf(message, warnings, maxLines) {
  const lines = message.trimEnd().split('\n');
  const commands = lines
    .map((line) => line.trim())
    .filter((line) => /^(kubectl|helm|agones-guard) /.test(line));
  const isPlain = (line) =>
    !/ \| |xargs|template=|\{range|<\w+>/.test(line) &&
    (lengthOf(line) <= 130 || line.startsWith('kubectl patch '));
  // As Helm 4 joins two.
  const joined = commandsIn(`${message} && admission webhook denied the request`);
  return [
    ...(lines.length + warnings.length > maxLines ? [`${lines.length + warnings.length} lines`] : []),
    ...warnings.filter((warning) => /(\.\.\.|…)$/.test(warning)),
    ...commands.filter((line) => !isPlain(line)),
    ...commands.filter(
      (line) => /^(kubectl (wait|drain)|helm uninstall)/.test(line) && !line.includes('--timeout'),
    ),
    ...commands.filter((line) => /^kubectl \w+ (\w+,)*(gs|gss|flt|fas|sa|pdb|crd|pvc)[ ,]/.test(line)),
    ...joined.filter((line) => line.includes('&&')),
  ];
}

const CLUSTERS = [12, 30, 63].flatMap((length) =>
  [1, 12].flatMap((spaces) =>
    [
      { drains: true, owner: 'none' },
      { drains: false, owner: 'none' },
      { drains: true, owner: 'none', helm: false },
      { drains: true, owner: 'none', available: false },
      { drains: true, owner: 'Argo CD', helm: false },
      { drains: false, owner: 'Flux', extras: true },
      { drains: true, owner: 'none', extras: true },
    ].map((options) => ({ length, spaces, ...options })),
  ),
);

for (const options of CLUSTERS) {
  t.test(JSON.stringify(options), async (t) => {
    const { objects, rows } = clusterWith(options);
    for (const [rule, review, maxLines = 14] of rows) {
      const { allowed, message, reason, status, warnings } = await admit(review, objects, {
        cached: objects,
        timeMs: 10_000,
      });
      if (!t.equal(allowed, false, `${rule} refuses: ${reason}`)) continue;
      t.same(faultsOf(message, warnings, maxLines), [], `${rule}: ${reason}`, { message });
      if (status.code === 403)
        t.match(message, /Nothing was (deleted|changed)|was not (deleted|changed|created)/);
    }
  });
}

t.test('that covers every rule', async (t) => {
  const covered = new Set(clusterWith(CLUSTERS[0]).rows.map(([rule]) => rule));
  t.same([...covered].sort(), RULES.map(({ name }) => name).sort());
});
