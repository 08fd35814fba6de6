// What the denials advise under an operator or a deploy tool, and the shortcut that they name.
import t from 'tap';
import { renderingOf } from '../../dist/agones/install/parts.js';
import { reapply } from '../../dist/plan/reinstall.js';
import { stepsIn } from '../sandbox/index.js';
import * as make from '../sandbox/objects.js';
import {
  activeAutoscaler,
  admit,
  controller,
  fleetWith,
  hookAccount,
  install,
  releasedBy,
  servers,
  withMetadata,
} from '../support/offline/fake-cluster.js';
import { creation, deletion, removal, write } from '../support/reviews.js';

const denial = async (review, objects, options) => (await admit(review, objects, options)).message;
const shortcutIn = (message) => /asks first:\n +agones-guard (.*)/.exec(message)?.[1];
const HELM = { annotations: releasedBy('agones', 'n') };
const match = servers('games', 1, 'Allocated');
const [fleet, ...rest] = fleetWith('n', 'arena', ['Allocated']);
const base = [make.namespace('n'), ...controller('m'), ...rest];
const operated = withMetadata(fleet, { ownerReferences: [{ kind: 'Game', name: 'shooter', uid: 'a' }] });

for (const [name, review, objects, shortcut, failing] of [
  ['a namespace', deletion('n'), [...base, fleet], 'teardown n'],
  [
    'helm uninstall',
    creation(hookAccount('n')),
    [...install('n', HELM), ...match],
    'teardown n --keep-namespace',
  ],
  [
    'the same in default',
    creation(hookAccount('default')),
    [...install('default'), ...match],
    'teardown default --keep-namespace',
  ],
  ['none where a step takes a decision', deletion('n'), [...install('n'), ...controller('m')], undefined],
  ['none without steps', deletion('n'), install('n'), undefined, ['apiservices']],
  ["none for an operator's Fleet", deletion('n'), [...base, operated], undefined],
])
  t.test(`the shortcut: ${name}`, async (t) =>
    t.equal(shortcutIn(await denial(review, objects, { failing })), shortcut),
  );

t.test('an operator is named first, with the deletion of it that ends no match', async (t) => {
  t.match(
    await denial(deletion('n'), [...base, operated]),
    /\n1\. Game shooter owns these games.*--cascade=orphan/,
  );
});

const flux = (tool) => ({ labels: { [`${tool}.toolkit.fluxcd.io/name`]: 'agones' } });
for (const [name, metadata, wayBack, rollsBack] of [
  [
    'Argo CD',
    { annotations: { 'argocd.argoproj.io/tracking-id': 'agones:x' } },
    /sync Argo CD Application agones\.\s+If that Application is being deleted.*add Replace=true/,
    false,
  ],
  ['a Kustomization', flux('kustomize'), /have Flux Kustomization agones reconcile/, false],
  [
    'a HelmRelease',
    { ...HELM, ...flux('helm') },
    /suspend Flux HelmRelease agones and the Kustomization that applies it[^]*helm rollback/,
    true,
  ],
]) {
  t.test(`the way back under ${name}`, async (t) => {
    const objects = [...install('n', metadata), ...match];
    // Only Helm marks the CRDs.
    const crd = withMetadata(make.crd('agones.dev', 'Fleet'), rollsBack ? HELM : {});
    for (const review of [creation(hookAccount('n')), removal(crd)]) {
      const message = await denial(review, objects);
      t.match(message, wayBack);
      t.equal(message.includes('helm rollback'), rollsBack);
      t.ok(message.split('\n').length <= (review.request.operation === 'DELETE' ? 14 : 40), message);
    }
    t.match(
      await denial(deletion('n'), objects),
      'Suspend any parent Kustomization, Application or ApplicationSet',
    );
  });
}

t.test('a server-side applier is told that keeping the count needs --force-conflicts', async (t) => {
  const metadata = { managedFields: [{ manager: 'helm', operation: 'Apply' }] };
  const review = write('n', 'arena', 2, 5, { metadata, options: { fieldManager: 'helm' } });
  t.match(
    await denial(review, [...base, activeAutoscaler('n', 'arena')]),
    /\n1\. Have the guard keep.*\n +kubectl annotate.*\n.*--force-conflicts/,
  );
});

t.test('a read that failed is named, and no command goes wide for want of it', async (t) => {
  const message = await denial(deletion('n'), [...base, fleet], { failing: ['fleetautoscalers'] });
  t.match(message, 'since a read failed: cannot list fleetautoscalers');
  t.same(stepsIn(message), []);
  t.match(await admit(deletion('n'), [], { failing: ['fleetautoscalers'] }), {
    warnings: [/^what else calls it is unknown/],
  });
});

t.test('a resume that Agones will refuse after a Schedule ends says so', async (t) => {
  const scaler = activeAutoscaler('n', 'arena');
  scaler.spec.policy = { type: 'Chain', chain: [make.schedule(-1, 1), scaler.spec.policy] };
  t.match(
    await denial(write('n', 'arena', 2, 0), [...base, scaler]),
    /Later, resume it:\n.*\n +After 20\S+, first remove the ended Schedule from arena-scaler/,
  );
});

t.test("Agones's chart is recognised under an alias", async (t) => {
  const aliased = JSON.parse(JSON.stringify(install('n')).replaceAll('agones-1.56.0', 'platform-2-1.56.0'));
  t.match(renderingOf({ labels: { chart: 'platform-2-1.56.0', release: 'studio' } }), { version: '1.56.0' });
  const message = await denial(deletion('n'), aliased);
  t.match(message, 'kubectl delete clusterrole agones-controller agones-sdk');
  t.match(message, 'chart=platform-2-1.56.0,release=agones-manual');
});

t.test("a sync under Argo CD is told how to get past Agones's CRDs", async (t) => {
  const owner = { kind: 'Argo CD Application', name: 'agones' };
  t.match(reapply({ owner }, 'To restore it,').text, [/sync again.*add Replace=true/]);
});
