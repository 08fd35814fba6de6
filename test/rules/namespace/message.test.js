import t from 'tap';
import { planFor } from '../../../dist/commands/plan.js';
import { renderMessage } from '../../../dist/output/message.js';
import { stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  controller,
  DELETING,
  fakeApi,
  fleetWith,
  IN_FLEET,
  install,
  releasedBy,
  servers,
  withMetadata,
} from '../../support/offline/fake-cluster.js';
import { released, releasing } from '../../support/offline/draining.js';
import { busy } from '../../support/offline/busy.js';
import { deletion } from '../../support/reviews.js';

const denial = async (objects, options) => (await admit(deletion('n'), objects, options)).message;
const commands = async (objects) =>
  stepsIn(await denial(objects)).map((line) =>
    line.replace(' --ignore-not-found', '').replace(' --timeout=5m', ''),
  );
const busyFleet = (allocatedReplicas) => ({ ...make.fleet('n', 'arena', 3), status: { allocatedReplicas } });
const HELM = { annotations: releasedBy('agones', 'n') };

const planned = async (objects) => renderMessage((await planFor('n', fakeApi(objects))).verdict.denial);
const arena = [
  make.namespace('n'),
  ...fleetWith('n', 'arena', ['Allocated', 'Allocated', 'Ready']),
  activeAutoscaler('n', 'arena'),
];

t.test('the whole denial, for a namespace that holds games', async (t) => {
  t.equal(
    await denial([...releasing(), ...controller('m'), ...arena]),
    `Namespace n holds 3 Agones GameServers.
Deleting it now would end 2 matches in progress.
Nothing was deleted from it. If this was a slip, there is nothing to do.

To delete the namespace, with its games (1 Fleet in n), and let the matches finish first:
1. Delete the Fleets. Idle servers go, and matches run to their end.
     kubectl delete fleets --all --namespace n --timeout=5m
2. Wait for the matches to end. If this times out, repeat it.
     kubectl wait gameserversets,gameservers --all --namespace n --for=delete --timeout=30m
3. Only once the wait has succeeded, delete the namespace.
     kubectl delete namespace n --timeout=5m
Or have one command do the same. It shows its plan, and asks first:
     agones-guard teardown n

To delete it anyway, with no regard for matches, set the override:
     kubectl annotate namespace n agones-guard/allow-deletion=true --overwrite
Then run your command again. The override stays until you remove it.`,
  );
});

t.test("the short order for Agones's namespace, with a warning for a release that has no hook", async (t) => {
  const games = [make.namespace('games'), ...fleetWith('games', 'arena', ['Allocated'])];
  const text = await denial([...releasing(), ...install('n', HELM), ...games, ...arena]);
  t.same(stepsIn(text), [
    'kubectl delete fleets --all --all-namespaces --timeout=5m',
    'kubectl wait gameserversets,gameservers --all --all-namespaces --for=delete --timeout=30m',
    'helm uninstall agones --namespace n --timeout=5m',
    'kubectl delete namespace n --timeout=5m',
  ]);
  t.match(text, 'with EVERY game in the cluster (2 Fleets in games and n)');
  t.match(text, /no hook \(cleanupOnDelete=false\), and any match left is then cut off.\n +helm uninstall/);
});

t.test('it deletes the Fleets only where a live read shows that this drains them', async (t) => {
  const [configuration, binding] = releasing();
  const annotated = (value) => ({ annotations: { 'agones-guard/allow-deletion': value } });
  const [namespace, fleet, ...rest] = arena;
  const games = [make.namespace('games', annotated('true')), ...fleetWith('games', 'lobby', [])];
  const template = { ...fleet.spec.template, metadata: annotated('true') };
  for (const [name, objects, options] of [
    ['no guard', arena],
    ['no release', [binding, ...arena]],
    ['no policy', [configuration, ...arena]],
    ['only a cache', arena, { cached: [...releasing(), ...install('n', HELM), ...arena] }],
    ['a failed read', [...releasing(), ...arena], { failing: ['validatingadmissionpolicybindings'] }],
    ['a namespaceSelector', [...releasing({ matchLabels: { guarded: 'yes' } }), ...arena]],
    ['a lock', [...releasing(), namespace, withMetadata(fleet, annotated('false')), ...rest]],
    ["a template's override", [...releasing(), { ...fleet, spec: { ...fleet.spec, template } }, ...rest]],
    ["another namespace's override", [...releasing(), ...games, ...arena]],
  ]) {
    const text = await denial([...install('n', HELM), ...objects], options);
    t.notMatch(text, 'delete fleets', name);
    t.match(text, 'kubectl scale fleets,gameserversets --all --namespace n --replicas=0', name);
    t.equal(text.includes('Fleet arena is locked'), name === 'a lock');
  }
});

t.test('elsewhere it scales to 0, and the old sets of a rollout too', async (t) => {
  const scaling = [
    'kubectl delete fleetautoscalers --all --namespace n',
    'kubectl scale fleets,gameserversets --all --namespace n --replicas=0',
    "kubectl wait fleets --all --namespace n --for=jsonpath='{.status.replicas}=0' --timeout=30m",
    'kubectl wait gameservers --all --namespace n --for=delete --timeout=30m',
    'kubectl delete namespace n',
  ];
  t.same(await commands([...controller('m'), ...arena]), scaling);

  const crowd = ['a', 'b', 'c', 'd', 'e'].flatMap((namespace) => fleetWith(namespace, 'arena', ['Ready']));
  const objects = [...install('n', HELM), ...crowd];
  t.equal(stepsIn(await planned(objects)).filter((line) => line.startsWith('kubectl scale')).length, 5);
  t.match(
    await denial(objects),
    /Stop the autoscalers, scale to 0.*\n +agones-guard plan n\n.*\n +agones-guard teardown n/,
  );
});

t.test('with a world, the steps scale to 0, and the claims are counted', async (t) => {
  const [fleet, ...rest] = fleetWith('n', 'world', ['Allocated']);
  const base = [
    ...releasing(),
    ...controller('m'),
    make.namespace('n'),
    make.claim('n', 'save'),
    make.claim('n', 'backup'),
  ];
  const objects = [
    ...base,
    make.savingTo(fleet, 'save'),
    make.savingTo(make.fleet('n', 'new', 0), 'absent'),
    ...rest,
    activeAutoscaler('n', 'world'),
  ];
  const text = await denial(objects);
  t.match(text, 'also deletes at least 1 PersistentVolumeClaim,');
  t.match(stepsIn(text), [
    /delete fleetautoscalers/,
    /scale fleets/,
    /wait fleets/,
    /wait gameservers/,
    /delete namespace/,
  ]);

  const failing = { persistentvolumeclaims: 403 };
  const unread = await denial(objects, { failing });
  t.match(unread, 'They could not be counted');
  t.same(stepsIn(unread), stepsIn(text));

  const notes = async (...args) => (await planFor('n', fakeApi(...args))).notes;
  t.match(await notes(objects), [/also deletes 2 PersistentVolumeClaims/]);
  t.match(await notes(base), [/also deletes 2 PersistentVolumeClaims/], 'also where nothing blocks');
  t.match(await notes(objects, failing), [/could not be counted: missing permission to list/]);
});

t.test('no step calls a server idle if it reports players', async (t) => {
  const base = [...releasing(), ...controller('m'), make.namespace('n')];
  const lobby = busy(make.gameServer('n', 'lobby', 'Ready'));
  const crowd = [busyFleet(0), ...servers('n', 50, 'Ready', IN_FLEET)];
  for (const text of [await denial([...base, lobby]), await planned([...base, ...crowd, lobby])]) {
    t.match(text, /report players, which disconnects them.*\n +kubectl patch gameservers lobby /);
    t.notMatch(text, 'the idle servers');
  }
  const proxies = fleetWith('n', 'proxy', ['Ready']).map((object) => busy(object));
  t.match(await denial([...base, ...proxies]), 'Ready servers go, even with players on them');
});

t.test('a released set is only waited for, and a lone one is scaled down', async (t) => {
  const base = [...releasing(), ...controller('m'), make.namespace('n')];
  t.same(await commands([...base, ...released('n', 'old', 1)]), [
    'kubectl wait gameservers --all --namespace n --for=delete --timeout=30m',
    'kubectl delete namespace n',
  ]);
  const [, set, server] = fleetWith('n', 'own', ['Allocated']);
  t.same(await commands([...base, withMetadata(set, { ownerReferences: [] }), server]), [
    'kubectl scale gameserversets --all --namespace n --replicas=0',
    'kubectl wait gameservers --all --namespace n --for=delete --timeout=30m',
    'kubectl delete namespace n',
  ]);
});

t.test('past one page of servers a denial adds up the statuses, and plan counts', async (t) => {
  const loss = (text) => /now would (.*)\./.exec(text)[1];
  const many = servers('n', 50, 'Ready', IN_FLEET);
  const frozen = withMetadata(busyFleet(9), { name: 'old', ...DELETING });
  const [set] = released('n', 'old', 3);
  for (const [objects, inDenial, inPlan] of [
    [[busyFleet(0), ...servers('n', 3)], 'shut its GameServers down'],
    [[busyFleet(0), ...servers('n', 1, 'Allocated', IN_FLEET)], 'end 1 match in progress'],
    [[busyFleet(2), ...servers('n', 1, 'Reserved')], 'end 1 match in progress'],
    [[busyFleet(7), ...many], 'end about 7 matches in progress', 'shut its GameServers down'],
    [
      [busyFleet(0), ...many, ...servers('n', 3, 'Allocated')],
      'end any match in progress',
      'end 3 matches in progress',
    ],
    [[busyFleet(2), frozen, set, ...many], 'end about 5 matches in progress', 'shut its GameServers down'],
  ]) {
    const all = [make.namespace('n'), ...controller('m'), ...objects];
    const { message, calls } = await admit(deletion('n'), all, { cached: all });
    t.same([loss(message), loss(await planned(all))], [inDenial, inPlan ?? inDenial]);
    t.equal(calls.filter((path) => /gameservers\b/.test(path)).length, 1, 'it reads one page');
  }
});

t.test('timeouts allow for 5 objects a second', async (t) => {
  const text = await denial([...controller('m'), busyFleet(0), ...servers('n', 6000, 'Ready', IN_FLEET)]);
  t.match(text, /wait fleets.* --timeout=70m\n.*wait gameservers .* --timeout=70m/);
});

t.test('beside an install whose controller is merely down, the denial and plan give no steps', async (t) => {
  const objects = [...install('n', HELM), ...controller('m', { available: false }), ...arena];
  for (const text of [await denial(objects), await planned(objects)]) {
    t.match(text, 'Agones is also installed in m, whose controller is not available');
    t.same(stepsIn(text), []);
    t.notMatch(text, 'agones-guard teardown');
  }
  const leaving = [...install('n', HELM), ...controller('m', { available: false, terminating: true })];
  t.match(await denial(leaving), 'helm uninstall', 'one whose namespace is going does not count');
});

t.test('a GitOps owner is named first', async (t) => {
  const flux = (tool) => ({
    [`${tool}.toolkit.fluxcd.io/name`]: 'agones',
    [`${tool}.toolkit.fluxcd.io/namespace`]: 'flux-system',
  });
  t.match(
    await denial(install('n', { labels: flux('kustomize') })),
    '1. Suspend Flux Kustomization flux-system/agones first, or it puts everything back.',
  );
  t.match(
    await denial(
      install('n', { annotations: { 'argocd.argoproj.io/tracking-id': 'infra:apps/Deployment:n/x' } }),
    ),
    '1. Suspend Argo CD Application infra first',
  );
  t.notMatch(await denial(install('n', { labels: { 'app.kubernetes.io/instance': 'agones' } })), 'Suspend');

  const kept = await denial(install('n', { ...HELM, labels: flux('helm') }));
  t.match(kept, /1\. Suspend Flux HelmRelease[^]*kubectl delete customresourcedefinition/);
  t.notMatch(kept, 'helm uninstall');
});

t.test('Helm removes what is its own, and kubectl the rest', async (t) => {
  const uninstall = 'helm uninstall agones --namespace n';
  const last = 'kubectl delete namespace n';
  const extra = make.crd('multicluster.agones.dev', 'Extra');
  const keep = withMetadata(extra, {
    annotations: { ...HELM.annotations, 'helm.sh/resource-policy': 'keep' },
  });
  t.same(await commands([...install('n', HELM), keep]), [uninstall, last]);
  t.same(await commands([...install('n', HELM), extra]), [
    uninstall,
    'kubectl delete customresourcedefinition extras.multicluster.agones.dev',
    last,
  ]);

  const orphaned = install('n', HELM).filter(({ kind }) => kind !== 'Deployment');
  t.match(
    (await commands(orphaned)).join('\n'),
    /^helm uninstall[^]*delete customresourcedefinition/,
    "without the Deployment, the release's record may be gone too",
  );
});

t.test("only Agones's own RBAC and PriorityClass are named", async (t) => {
  const shared = make.clusterRoleBinding('shared', 'view', 'system:serviceaccount:n:agones-controller');
  shared.subjects.push({ kind: 'User', name: 'someone' });
  const foreign = [
    shared,
    make.clusterRole('agones-guard', [], { chart: 'agones-guard-0.1.0' }),
    { apiVersion: 'scheduling.k8s.io/v1', kind: 'PriorityClass', metadata: { name: 'high' } },
  ];
  t.same((await commands([...install('n'), ...foreign])).slice(-12, -1), [
    'kubectl delete clusterrolebinding agones-controller-access agones-controller:system:auth-delegator',
    'kubectl delete clusterrole agones-controller agones-sdk',
    'kubectl delete priorityclass agones-system',
    'kubectl delete serviceaccounts --all-namespaces --selector=chart=agones-1.56.0,release=agones-manual',
    'kubectl delete rolebindings --all-namespaces --selector=chart=agones-1.56.0,release=agones-manual',
    'kubectl delete poddisruptionbudgets -A --field-selector=metadata.name=agones-gameserver-safe-to-evict-false',
    ...['controller', 'extensions', 'ping', 'allocator'].map(
      (name) =>
        `kubectl delete poddisruptionbudgets --all-namespaces --field-selector=metadata.name=agones-${name}-pdb`,
    ),
    'kubectl delete rolebindings agones-controller-auth-reader --namespace kube-system',
  ]);
  const builtIn = JSON.parse(
    JSON.stringify(install('n')).replaceAll('agones-system', 'system-cluster-critical'),
  );
  t.notMatch(await denial(builtIn), 'priorityclass');
});

t.test("the CRDs pass to the other install's release", async (t) => {
  const other = controller('m').map((object) =>
    withMetadata(object, { annotations: releasedBy('next', 'm') }),
  );
  t.match(
    (await commands([...install('n', HELM), ...other]))[0],
    /^kubectl patch customresourcedefinition .*"meta.helm.sh\/release-name":"next","meta.helm.sh\/release-namespace":"m"/,
  );
});

t.test('no command names a type whose CRD has gone, or waits on other namespaces', async (t) => {
  const without = install('m').filter(({ metadata }) => !/^gameserver/.test(metadata.name));
  const going = withMetadata(make.crd('agones.dev', 'GameServer'), DELETING);
  t.match(await commands([...without, going, ...servers('n', 1, 'Allocated'), busyFleet(0)]), {
    length: 3,
    0: /scale fleets/,
    1: /wait fleets/,
    2: /delete namespace/,
  });
});

t.test('restoring a dead controller is advised before anything is removed', async (t) => {
  const text = await denial([...install('m', { available: false }), ...arena]);
  t.match(
    text,
    /Restore it \(`agones-guard doctor`[^]*This ends 2 matches.*\n +agones-guard teardown n --end-matches/,
  );
  t.same(stepsIn(text), []);
});

t.test('the last step names an outage that the steps do not end', async (t) => {
  const broken = (group, namespace) => ({
    ...make.apiService(group, { name: 'x', namespace }),
    status: { conditions: [{ type: 'Available', status: 'False' }] },
  });
  t.match(
    await denial([broken('metrics.k8s.io', 'm'), ...controller('m'), ...servers('n', 1)]),
    'It hangs until APIService v1.metrics.k8s.io is fixed',
  );
  t.notMatch(await denial([broken('allocation.agones.dev', 'n')]), 'It hangs');
});

t.test('there are no commands while it is unknown whether the namespace hosts Agones', async (t) => {
  t.same(stepsIn(await denial([...controller('n'), ...servers('n', 1)], { failing: ['deployments'] })), []);
});

t.test('nor if anything that they rest on could not be read', async (t) => {
  for (const plural of ['fleets', 'fleetautoscalers', 'gameserversets', 'clusterroles']) {
    const text = await denial([...install('n'), ...arena], { failing: [plural] });
    t.match(text, `No steps are safe to give, since a read failed: cannot list ${plural}`);
    t.same(stepsIn(text), []);
  }
});

t.test('servers that are all leaving are drained too, since others may come before the paste', async (t) => {
  t.match(
    await denial([...install('n'), ...servers('games', 1, 'Ready', DELETING)]),
    /1\. Wait for the matches/,
  );
});
