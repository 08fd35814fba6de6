import t from 'tap';
import { commandsIn } from '../../sandbox/index.js';
import * as make from '../../sandbox/objects.js';
import {
  admit,
  DELETING,
  ownConfiguration,
  withMetadata,
  withPods,
} from '../../support/offline/fake-cluster.js';
import { removal } from '../../support/reviews.js';

const OVERRIDE = { annotations: { 'agones-guard/allow-deletion': 'true' } };
const node = make.node('node-1');
const on = (name, state, metadata) => withPods([make.gameServer('n', 's', state, metadata)], { node: name });
const busy = on('node-1', 'Allocated');
const by = (username) => removal(node, { userInfo: { username } });
const marked = (metadata) => removal(withMetadata(node, metadata));
// The first of a name is the one that is read.
const judge = (review, objects, options) =>
  admit(review, [...objects, make.namespace('n'), ownConfiguration()], {
    exemptUser: ['manager'],
    ...options,
  });

// Each row: the deletion, what the cluster holds, and the code.
const ROWS = [
  ['a match', removal(node), busy, 'ends-match'],
  ['a Reserved server', removal(node), on('node-1', 'Reserved'), 'ends-match'],
  ['an idle server', removal(node), on('node-1', 'Ready'), 'no-match'],
  ['a match on another node', removal(node), on('node-2', 'Allocated'), 'no-match'],
  [
    'a deleted server whose game is finishing',
    removal(node),
    on('node-1', 'Allocated', DELETING),
    'ends-match',
  ],
  ['one whose pod has gone', removal(node), on('node-1', 'Allocated', DELETING).slice(0, 1), 'no-match'],
  ['a match with the override', removal(node), on('node-1', 'Allocated', OVERRIDE), 'no-match'],
  ['a namespace with the override', removal(node), [...busy, make.namespace('n', OVERRIDE)], 'no-match'],
  [
    'a namespace that is not selected',
    removal(node),
    [...busy, ownConfiguration({ matchLabels: { a: 'b' } })],
    'no-match',
  ],
  ['a Node with the override', marked(OVERRIDE), busy, 'override'],
  [
    'a Node that is not Ready',
    removal({ ...node, status: { conditions: [{ type: 'Ready', status: 'Unknown' }] } }),
    busy,
    'node-not-ready',
  ],
  ['a Node that is being deleted', marked(DELETING), busy, 'being-deleted'],
  ["Karpenter's finalizer", marked({ finalizers: ['karpenter.sh/termination'] }), busy, 'karpenter-drains'],
  ["k3s's finalizer", marked({ finalizers: ['wrangler.cattle.io/node'] }), busy, 'ends-match'],
  ['system:admin', by('system:admin'), busy, 'ends-match'],
  ["a pipeline's account", by('system:serviceaccount:ci:deploy'), busy, 'ends-match'],
  ['an account of kube-system', by('system:serviceaccount:kube-system:autoscaler'), busy, 'by-kubernetes'],
  ['a kubelet', by('system:node:node-1'), busy, 'by-kubernetes'],
  ["a cloud's controller", by('system:cloud-controller-manager'), busy, 'by-provider'],
  ...['eks:node-manager', 'aksService', 'hcpService'].map((user) => [user, by(user), busy, 'by-provider']),
  ['an exempt user', by('manager'), busy, 'by-exempt-user'],
];

for (const [name, review, objects, code] of ROWS) {
  t.test(name, async (t) => {
    for (const selectable of [true, false]) {
      const answer = await judge(review, objects, { selectable });
      t.same([answer.code, answer.status?.code], [code, code === 'ends-match' ? 403 : undefined]);
    }
  });
}

t.test('a read that is not permitted lets it pass', async (t) => {
  for (const plural of ['gameservers', 'namespaces', 'validatingwebhookconfigurations'])
    t.has(await judge(removal(node), busy, { failing: { [plural]: 403 } }), {
      allowed: true,
      decision: 'unchecked',
    });
});

t.test('a webhook configuration under another name does not read as "no match"', async (t) => {
  const renamed = withMetadata(ownConfiguration(), { name: 'prod-agones-guard' });
  const { decision, reason } = await admit(removal(node), [...busy, make.namespace('n'), renamed]);
  t.equal(decision, 'unchecked');
  t.match(reason, 'none that is named agones-guard has the webhook drains.agones-guard.internal');
});

t.test('the denial', async (t) => {
  const { message } = await judge(removal(node), busy);
  t.match(
    message,
    /^Node node-1 may not be deleted: it runs 1 match in progress \(n\/s\)\.[^]*with its emptyDir data/,
  );
  t.same(commandsIn(message), [
    'kubectl drain node-1 --ignore-daemonsets --delete-emptydir-data --timeout=30m',
    'kubectl delete node node-1 --ignore-not-found --timeout=5m',
    'kubectl annotate node node-1 agones-guard/allow-deletion=true --overwrite',
  ]);
});
