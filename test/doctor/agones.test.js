// The findings about Agones's own parts.
import t from 'tap';
import * as make from '../sandbox/objects.js';
import { textOf } from '../support/cluster.js';
import { DELETING, releasedBy, withMetadata } from '../support/offline/fake-cluster.js';
import {
  agones,
  agonesRecord,
  BY_ARGO,
  BY_FLUX,
  BY_HELM,
  commandsOf,
  examine,
  fleet,
  helmRecord,
  quietFleet,
  without,
} from './world.js';

const NO_ENDPOINTS = 'no endpoints available for service "agones-controller-service"';

t.test('a healthy cluster has nothing to say, without Agones or with it', async (t) => {
  for (const objects of [[], agones(), [agones(BY_HELM), agonesRecord(), quietFleet('arena')]]) {
    const { findings, skipped, notes } = await examine(objects);
    t.same([findings, skipped, notes], [[], [], []]);
  }
});

t.test('install-incomplete', async (t) => {
  for (const [lost, cause] of [
    [['Secret'], 'Agones lacks Secret agones-manual-cert.'],
    [
      ['PriorityClass', 'APIService'],
      'Agones lacks APIService v1.allocation.agones.dev and PriorityClass agones-system.',
    ],
    [['Deployment/agones-extensions'], 'Agones lacks Deployment agones-extensions.'],
  ]) {
    const { findings } = await examine(without(agones(), ...lost));
    t.same(
      findings.map((finding) => [finding.id, finding.cause]),
      [['install-incomplete', cause]],
    );
    t.notMatch(commandsOf(findings[0]), 'restart');
  }
  const { findings } = await examine(without(agones(), 'ServiceAccount/agones-controller'));
  t.match(
    commandsOf(findings[0]),
    /restart deployment\/agones-controller[^]*restart deployment\/agones-extensions/,
  );
});

t.test('the way back is that of the tool that installed it', async (t) => {
  for (const [how, record, text, rollsBack] of [
    [undefined, [], 'on the install.yaml that you installed from', false],
    [BY_HELM, agonesRecord(), 'apply revision 1 of Helm release agones', true],
    [BY_HELM, [], 'Helm has no record of release agones', false],
    [BY_ARGO, [], 'have Argo CD Application agones sync again', false],
    [BY_FLUX, agonesRecord(), 'have Flux HelmRelease flux/agones', false],
    [
      BY_FLUX,
      agonesRecord('uninstalling'),
      'suspend Flux HelmRelease flux/agones and the Kustomization',
      true,
    ],
  ]) {
    const [finding] = (await examine([without(agones(how), 'APIService'), record])).findings;
    t.match(textOf(finding), text);
    t.equal(commandsOf(finding).includes('helm rollback'), rollsBack, text);
  }
});

t.test('a deleted ClusterRole, or only its binding', async (t) => {
  const broken = { refused: () => true, webhookError: NO_ENDPOINTS };
  const { ids, findings } = await examine(without(agones({ available: false }), 'ClusterRole'), broken);
  t.same(ids, ['controller-rbac-missing', 'controller-down', 'webhook-unreachable']);
  t.match(textOf(findings[0]), 'on the install.yaml that you installed from');
  const unbound = async (...objects) =>
    commandsOf((await examine(without(objects, 'ClusterRoleBinding'), broken)).findings[0]);
  t.match(await unbound(agones()), /^kubectl create clusterrolebinding agones-controller-access [^|]*$/);
  t.equal(await unbound(agones(BY_HELM), agonesRecord()), 'helm rollback agones 1 --namespace agones-system');
});

t.test('controller-down quotes the scheduler', async (t) => {
  const pod = {
    kind: 'Pod',
    metadata: {
      name: 'pod',
      namespace: 'agones-system',
      labels: { role: 'agones-controller', release: 'agones-manual' },
    },
    status: {
      conditions: [
        { type: 'PodScheduled', status: 'False', reason: 'Unschedulable', message: 'no node fits' },
      ],
    },
  };
  t.match((await examine([agones({ available: false }), pod])).findings, {
    length: 1,
    0: { id: 'controller-down', cause: /no available replica: Unschedulable: no node fits/ },
  });
});

t.test("webhook-unreachable goes by the API server's words", async (t) => {
  const post = 'Post "https://agones-controller-service.agones-system.svc:443/mutate?timeout=10s"';
  for (const [error, cause, advice] of [
    [
      'x509: certificate has expired or is not yet valid',
      /^Its certificate has expired/,
      'issues a new certificate',
    ],
    [
      'x509: certificate is valid for a, not b',
      /^Its certificate was made for another namespace than agones-system/,
      'issues a new certificate',
    ],
    ['context deadline exceeded', /timeout, as when a firewall/, 'TCP 8081'],
    [
      'connect: connection refused',
      /^Its Service \S+ has no endpoints.*connection refused/,
      'Restore Deployment',
    ],
    [NO_ENDPOINTS, /has no endpoints\..*no endpoints available for service/, 'Restore Deployment'],
    ['Address is not allowed', /EKS with an overlay network/, 'hostNetwork'],
  ]) {
    const { findings } = await examine(agones(), { webhookError: `${post}: ${error}` });
    t.match(findings, {
      length: 1,
      0: { id: 'webhook-unreachable', object: 'Webhook/mutations.agones.dev', cause },
    });
    t.match(textOf(findings[0]), advice);
  }
  const { findings } = await examine(agones(BY_ARGO), { webhookError: 'x509: unknown authority' });
  t.match(textOf(findings[0]), /^Have Argo CD Application agones render/);
});

t.test(
  'sdk-account-missing restores the disruption budget too, and a lack of only that is named',
  async (t) => {
    const examineWithout = (...lost) => examine([without(agones(), ...lost), quietFleet('arena')]);
    const [both] = (await examineWithout('ServiceAccount/agones-sdk', 'PodDisruptionBudget')).findings;
    t.match(
      commandsOf(both),
      /create serviceaccount agones-sdk[^]*create poddisruptionbudget agones-gameserver-safe/,
    );
    const [account] = (await examineWithout('ServiceAccount/agones-sdk')).findings;
    t.notMatch(commandsOf(account), 'poddisruptionbudget');
    t.match(await examineWithout('PodDisruptionBudget'), {
      ids: { length: 0 },
      notes: [
        /^Namespace games lacks PodDisruptionBudget \S+, so a node drain does not wait for its matches/,
      ],
    });
  },
);

t.test('a read that fails is never taken for "none"', async (t) => {
  const unreachable = await examine(agones(), { webhookError: NO_ENDPOINTS, failing: { services: 403 } });
  t.same(unreachable.ids, ['webhook-unreachable']);
  t.notMatch(commandsOf(unreachable.findings[0]), 'delete');
  t.match(
    unreachable.notes.join('\n'),
    'Could not tell what runs behind Service agones-system/agones-controller-service: missing permission to get services.',
  );

  const server = make.gameServer('games', 'held', 'Ready', DELETING);
  for (const [objects, options, note] of [
    [agones(), { failing: { secrets: 403 } }, "whether Agones's Secret agones-manual-cert exists"],
    [
      agones(),
      { failing: { clusterroles: 500 }, refused: () => true },
      'whether ClusterRole agones-controller exists',
    ],
    [
      [agones(), quietFleet('arena')],
      { failing: { poddisruptionbudgets: 403 } },
      "which namespaces have Agones's disruption budget",
    ],
    [
      [without(agones(), 'Deployment'), server],
      { failing: { mutatingwebhookconfigurations: 500 } },
      "whether Agones's webhooks would refuse",
    ],
    [
      agones({ available: false }),
      { failing: { apiservices: 500 } },
      'whether install-incomplete is a cause',
    ],
    [agones(), { failing: { fleetautoscalers: 403 } }, 'which autoscalers have changed bounds'],
  ]) {
    const { notes } = await examine(objects, options);
    t.match(notes.join('\n'), `Could not tell ${note}`);
    t.notMatch(notes.join('\n'), 'lacks PodDisruptionBudget');
  }
  t.match(
    (await examine(agones(), { failing: { deployments: 403 } })).text,
    'Agones: unknown (missing permission to list deployments.apps).',
  );
});

t.test('a webhook that hangs until the request itself times out', async (t) => {
  const { findings } = await examine(agones(), { webhookHangs: true });
  t.match(findings, { length: 1, 0: { id: 'webhook-unreachable', cause: /timeout, as when a firewall/ } });
});

const records = (...all) =>
  all.map((options, index) =>
    helmRecord('agones-system', 'agones', agones(), { revision: index + 1, ...options }),
  );
const halfGone = (how) => without(agones(how), 'APIService');

t.test('the rollback names its revision, and applies it in a way that works', async (t) => {
  const failed = { status: 'failed', method: 'ssa' };
  for (const [history, command] of [
    [[{ status: 'superseded' }, {}, failed], 'agones 2 --namespace agones-system'],
    [[{ method: 'ssa' }, failed], 'agones 1 --namespace agones-system --force-conflicts'],
    [[failed], 'agones 1 --namespace agones-system --server-side=false'],
    [[{ status: 'failed' }], 'agones 1 --namespace agones-system'],
  ])
    t.equal(
      commandsOf((await examine([halfGone(BY_HELM), records(...history)])).findings[0]),
      `helm rollback ${command}`,
    );

  const description = 'errors:\n  .spec: field not declared\n';
  const [{ cause }] = (await examine([halfGone(BY_HELM), records({ ...failed, description })])).findings;
  t.match(cause, /Helm says: errors: .spec: field not declared$/);
});

t.test("Helm's Secrets are found where Flux keeps them", async (t) => {
  const chosen = {
    kind: 'HelmRelease',
    metadata: { name: 'agones', namespace: 'flux' },
    spec: { storageNamespace: 'store' },
  };
  for (const [storedIn, more] of [
    ['flux', []],
    ['agones-system', []],
    ['store', [chosen]],
  ]) {
    const { findings } = await examine([
      agones(BY_FLUX),
      records({ status: 'uninstalling', storedIn }),
      more,
    ]);
    t.same(findings.map(commandsOf), [`helm rollback agones 1 --namespace ${storedIn}`]);
  }
});

t.test("a hook's Job that has yet to run is deleted first", async (t) => {
  const job = (conditions) => ({
    kind: 'Job',
    metadata: { name: 'agones-delete-agones-resources', namespace: 'agones-system' },
    status: { conditions },
  });
  const [finding] = (await examine([agones(BY_ARGO), job()])).findings;
  t.match(finding.steps, [
    { commands: [/^kubectl delete jobs agones-delete-agones-resources --namespace agones-system /] },
    { text: /sync Argo CD Application agones.*remove its finalizers/ },
  ]);
  t.same((await examine([agones(BY_ARGO), job([{ type: 'Complete', status: 'True' }])])).ids, []);
});

t.test("Agones's deleted namespace is freed before anything is installed there", async (t) => {
  const left = (how) =>
    agones(how).filter(({ metadata }) => ![metadata.namespace, metadata.name].includes('agones-system'));
  const games = fleet('arena', 1, { v1: ['Allocated'] });
  const stuck = {
    ...make.namespace('agones-system', DELETING),
    status: { conditions: [{ type: 'NamespaceDeletionDiscoveryFailure', status: 'True', message: 'stale' }] },
  };
  const down = { webhookError: 'service not found', discoveryError: 'unavailable' };
  const { findings, ids } = await examine([left(BY_HELM), stuck, games], down);
  t.same(ids, [
    'install-incomplete',
    'webhook-unreachable',
    'apiservice-unavailable',
    'finalizers-orphaned',
    'namespace-stuck',
  ]);
  t.same(
    findings.flatMap(({ steps }) => steps).flatMap(({ commands }) => commands),
    [
      'kubectl delete apiservice v1.allocation.agones.dev --ignore-not-found --timeout=5m',
      'kubectl wait namespace agones-system --for=delete --timeout=5m',
      'kubectl create namespace agones-system',
    ],
  );
  t.match(
    findings[0].steps[2].text,
    '`helm install agones agones/agones --version 1.56.0 --namespace agones-system`',
  );

  const [gone] = (await examine([left(), games], down)).findings;
  t.match(gone.steps, { length: 2, 0: { commands: [/create namespace/] }, 1: { text: /install.yaml/ } });
});

const allocator = (replicas, availableReplicas, metadata) => {
  const deployment = withMetadata(make.deployment('agones-system', 'agones-allocator'), metadata);
  return [
    withMetadata(make.service('agones-system', 'agones-allocator', {}), {
      labels: { component: 'allocator' },
    }),
    { ...deployment, spec: { ...deployment.spec, replicas }, status: { availableReplicas } },
  ];
};

t.test('allocator-down', async (t) => {
  t.same((await examine([agones(), allocator(3, 1)])).ids, []);
  for (const [objects, id, cause] of [
    [allocator(0, 0), 'allocator-down', /^Agones's allocator is scaled to 0/],
    [allocator(3, 0), 'allocator-down', /^Agones's allocator has no available replica/],
    [without(allocator(3, 3), 'Service'), 'install-incomplete', 'lacks Service agones-allocator.'],
    [without(allocator(3, 3), 'Deployment'), 'install-incomplete', 'lacks Deployment agones-allocator.'],
  ])
    t.match((await examine([agones(), objects])).findings, { length: 1, 0: { id, cause } });
});

t.test('a Deployment comes back with the count that it was installed with', async (t) => {
  const annotations = { 'kubectl.kubernetes.io/last-applied-configuration': '{"spec":{"replicas":4}}' };
  for (const [objects, count] of [
    [allocator(0, 0), 3],
    [allocator(0, 0, { annotations }), 4],
    [[...allocator(0, 0, BY_HELM), helmRecord('agones-system', 'agones', allocator(5))], 5],
  ])
    t.match(commandsOf((await examine([agones(), objects])).of('allocator-down')), `--replicas=${count}\n`);
});

t.test('an account that can only read is told what the objects show, and nothing false', async (t) => {
  const readOnly = true;
  const healthy = await examine([agones(BY_HELM), agonesRecord(), allocator(3, 3)], { readOnly });
  t.same(healthy.ids, []);
  t.has(healthy.skipCodes, {
    'install-incomplete': 'privileged',
    'controller-rbac-missing': 'privileged',
    'webhook-unreachable': 'privileged',
  });
  t.same(
    (await examine(without(agones(BY_HELM), 'APIService'), { readOnly })).ids,
    [],
    'a part that values leave out',
  );
  const noExtensions = without(agones(BY_HELM), 'Deployment/agones-extensions');
  t.ok((await examine(noExtensions, { readOnly })).of('install-incomplete'));
  t.same((await examine(halfGone(), { readOnly })).ids, ['install-incomplete'], 'an install with no values');
  t.same((await examine(agones({ available: false }), { readOnly })).ids, [
    'controller-down',
    'webhook-unreachable',
  ]);
});

t.test('a name that nothing has validated never becomes a flag', async (t) => {
  const FLAG = '--kubeconfig=x';
  const parts = without(agones({ annotations: releasedBy(FLAG, FLAG) }), 'Deployment');
  const pointing = JSON.parse(
    JSON.stringify(parts).replace(/("service":\{[^}]*"namespace":")agones-system/g, `$1${FLAG}`),
  );
  const { findings } = await examine([pointing, quietFleet('arena')], {
    webhookError: 'service not found',
    discoveryError: 'unavailable',
  });
  t.equal(findings[0].id, 'install-incomplete');
  t.notMatch(findings.map(commandsOf).join('\n'), FLAG);
});
