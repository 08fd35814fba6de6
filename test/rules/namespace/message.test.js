import t from 'tap';
import { stepsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  controller,
  DELETING,
  IN_FLEET,
  install,
  releasedBy,
  servers,
  withMetadata,
} from '../../support/offline/fake-cluster.js';
import { deletion } from '../../support/reviews.js';

const denial = async (objects, options) => (await admit(deletion('n'), objects, options)).message;
const commands = async (objects) =>
  stepsIn(await denial(objects)).map((line) =>
    line.replace(' --ignore-not-found', '').replace(' --timeout=5m', ''),
  );
const busyFleet = (allocatedReplicas) => ({ ...make.fleet('n', 'arena', 3), status: { allocatedReplicas } });
const HELM = { annotations: releasedBy('agones', 'n') };

t.test('the whole denial, for a namespace that holds games', async (t) => {
  const objects = [
    ...controller('m'),
    busyFleet(2),
    activeAutoscaler('n', 'arena'),
    ...servers('n', 2, 'Allocated', IN_FLEET),
  ];
  t.equal(
    await denial(objects),
    `Namespace n holds Agones GameServers.
Deleting it now would end 2 matches in progress.

Still depending on it:
  - 2 GameServers: allocated-0 and allocated-1

One command does it all, and ends no match: agones-guard teardown n
Do this instead, in order.
If you used --context, add the same to every kubectl (for helm: --kube-context).
1. Remove the FleetAutoscalers, so that nothing scales up again:
     kubectl delete fleetautoscalers.autoscaling.agones.dev --all --namespace n --ignore-not-found --timeout=5m
2. Drain. If a command fails or times out, repeat this step.
   Matches run to their end. Go on only once all of it has succeeded, or you end 2 matches:
     kubectl scale fleets.agones.dev --all --namespace n --replicas=0
     kubectl get gameserversets.agones.dev --namespace n -o=jsonpath='{range .items[?(@.spec.replicas!=0)].metadata}-n={.namespace} {.name} {end}' | xargs -r -n2 -P8 kubectl scale gameserversets.agones.dev --replicas=0
     kubectl wait fleets.agones.dev --all --namespace n --for=jsonpath='{.status.replicas}=0' --timeout=30m
     kubectl get gameservers.agones.dev --namespace n -o=jsonpath='{.items[?(@.status.state!="Shutdown")]}' | kubectl wait --for=delete --timeout=30m -f -
3. Remove the games, while the controller still runs:
     kubectl delete fleets.agones.dev --all --namespace n --ignore-not-found --timeout=5m
     kubectl delete gameserversets.agones.dev --all --namespace n --ignore-not-found --timeout=5m
     kubectl delete gameservers.agones.dev --all --namespace n --ignore-not-found --timeout=5m
4. Delete the namespace:
     kubectl delete namespace n --ignore-not-found --timeout=5m

To delete it anyway, set the override and retry:
     kubectl annotate namespace n agones-guard/allow-deletion=true --overwrite`,
  );
});

t.test("matches are counted exactly, whatever a Fleet's status says", async (t) => {
  const count = async (...objects) =>
    /you end (.*):/.exec(await denial([...controller('m'), ...objects]))?.[1];
  t.equal(await count(busyFleet(0), ...servers('n', 3)), 'any match in progress');
  t.equal(await count(busyFleet(0), ...servers('n', 1, 'Allocated', IN_FLEET)), '1 match');
  t.equal(
    await count(busyFleet(2), ...servers('n', 1, 'Reserved')),
    '1 match',
    'a whole page outranks the status',
  );
  t.equal(
    await count(
      busyFleet(2),
      ...servers('n', 50),
      ...servers('n', 3, 'Allocated', { labels: { 'agones.dev/fleet': '' } }),
    ),
    '3 matches',
  );
  t.equal(await count(busyFleet(7), ...servers('n', 50)), 'any match in progress');
  t.equal(await count(busyFleet(0), ...servers('n', 50)), 'any match in progress');
});

t.test('timeouts allow for 5 objects a second', async (t) => {
  const text = await denial([...controller('m'), busyFleet(0), ...servers('n', 6000, 'Ready', IN_FLEET)]);
  t.match(text, /wait fleets.* --timeout=70m[^]*delete gameservers\..* --timeout=45m/);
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
  t.match(kept, /1\. Suspend Flux HelmRelease[^]*kubectl delete crd/);
  t.notMatch(kept, 'helm uninstall');
});

t.test('Helm removes what is its own, and kubectl the rest', async (t) => {
  const uninstall = 'helm uninstall agones --namespace n --no-hooks';
  const last = 'kubectl delete namespace n';
  const extra = make.crd('multicluster.agones.dev', 'Extra');
  const keep = withMetadata(extra, {
    annotations: { ...HELM.annotations, 'helm.sh/resource-policy': 'keep' },
  });
  t.same(await commands([...install('n', HELM), keep]), [uninstall, last]);
  t.same(await commands([...install('n', HELM), extra]), [
    uninstall,
    'kubectl delete crd extras.multicluster.agones.dev',
    last,
  ]);

  const orphaned = install('n', HELM).filter(({ kind }) => kind !== 'Deployment');
  t.match(
    (await commands(orphaned)).join('\n'),
    /^helm uninstall[^]*delete crd/,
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
  t.same((await commands([...install('n'), ...foreign])).slice(-5, -1), [
    'kubectl delete clusterrolebinding/agones-controller-access clusterrolebinding/agones-controller:system:auth-delegator clusterrole/agones-controller clusterrole/agones-sdk priorityclass/agones-system',
    'kubectl delete serviceaccounts,rolebindings --all-namespaces --selector=chart=agones-1.56.0,release=agones-manual',
    `kubectl get poddisruptionbudgets --all-namespaces -o=go-template='{{range .items}}{{with .metadata}}{{if eq .name "agones-gameserver-safe-to-evict-false" "agones-controller-pdb" "agones-extensions-pdb" "agones-ping-pdb" "agones-allocator-pdb"}}-n={{.namespace}} {{.name}} {{end}}{{end}}{{end}}' | xargs -r -n2 -P8 kubectl delete poddisruptionbudgets`,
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
    /^kubectl annotate crd .* meta.helm.sh\/release-name=next meta.helm.sh\/release-namespace=m --overwrite$/,
  );
});

t.test('a dead webhook that sees GameServer updates goes before the finalizers', async (t) => {
  const objects = [...install('n', { available: false }), ...servers('n', 1)];
  objects.find(({ kind }) => kind.startsWith('Mutating')).webhooks[0].rules = [
    { operations: ['*'], resources: ['gameservers'] },
  ];
  t.match((await commands(objects)).slice(0, 3), [
    /delete mutatingwebhookconfiguration/,
    /annotate gameservers/,
    /finalizers/,
  ]);
});

t.test('no command names a type whose CRD has gone, or waits on other namespaces', async (t) => {
  const without = (pattern) =>
    install('m', { available: false }).filter(({ metadata }) => !pattern.test(metadata.name));
  const going = withMetadata(make.crd('agones.dev', 'GameServer'), DELETING);
  t.match(await commands([...without(/^gameserver/), going, ...servers('n', 1), busyFleet(0)]), {
    length: 3,
    0: /finalizers/,
    1: /delete fleets/,
    2: /delete namespace/,
  });
});

t.test('restoring a dead controller is advised before anything is removed', async (t) => {
  const objects = [...install('m', { available: false }), activeAutoscaler('n', 'arena'), ...servers('n', 1)];
  t.match(await denial(objects), /Restoring it is best[^]*\n1\. Remove the FleetAutoscalers/);
});

t.test('the last step names an outage that the steps do not end', async (t) => {
  const broken = (group, namespace) => ({
    ...make.apiService(group, { name: 'x', namespace }),
    status: { conditions: [{ type: 'Available', status: 'False' }] },
  });
  t.match(
    await denial([broken('metrics.k8s.io', 'm'), ...servers('n', 1)]),
    'It hangs until APIService v1.metrics.k8s.io is fixed',
  );
  t.notMatch(await denial([broken('allocation.agones.dev', 'n')]), 'It hangs');
});

t.test('there are no commands while it is unknown whether the namespace hosts Agones', async (t) => {
  t.same(stepsIn(await denial([...controller('n'), ...servers('n', 1)], { failing: ['deployments'] })), []);
});

t.test('servers that are all leaving are drained too, since others may come before the paste', async (t) => {
  t.match(await denial([...install('n'), ...servers('games', 1, 'Ready', DELETING)]), /1\. Drain/);
});
