// The guard and its alternatives take turns in one cluster. Only one has webhooks or policies there at a time.
import { fileURLToPath } from 'node:url';
import { LOCAL_SERVICE } from '../test/sandbox/control-plane.js';
import { CONFIGURATION, MUTATIONS } from '../test/sandbox/guard.js';
import { pathOf } from '../test/sandbox/http.js';
import * as make from '../test/sandbox/objects.js';
import { reservePort } from '../test/sandbox/ports.js';
import { eventually, start } from '../test/sandbox/processes.js';
import { CATALOGUE } from '../test/sandbox/programs/catalogue.js';
import { provide } from '../test/sandbox/programs/programs.js';
import { fleetPath } from '../test/support/cluster.js';
import { tryDeleting } from './games.js';

export const CONTENDERS = {
  none: 'No guard',
  guard: 'agones-guard',
  opa: 'OPA',
  bare: 'Bare webhook',
  policy: 'Admission policy',
};

/** What shows that each is in force. */
const SIGNS = {
  none: [],
  guard: ['denies', 'keeps', 'holdsMatches', 'limitsGuard'],
  opa: ['denies'],
  bare: ['denies', 'keeps'],
  policy: ['denies'],
};

const ADMISSION = '/apis/admissionregistration.k8s.io/v1';
const COLLECTOR = 'system:serviceaccount:kube-system:generic-garbage-collector';

/** Gives `use(who)`, which returns once the API server applies that contender and no other. */
export async function prepareContenders(cluster) {
  const { plane, api, asGuard, busy } = cluster;
  const objects = { none: [], guard: await guardObjects(api), ...(await startPeers(cluster)) };
  const collector = plane.client(plane.token, {
    'impersonate-user': COLLECTOR,
    'impersonate-group': 'system:masters',
  });
  const write = (name) =>
    api.send('PATCH', `${fleetPath('games', name)}?dryRun=All`, { spec: { replicas: 5 } });
  const isRefusedByPolicy = async (client) =>
    (await tryDeleting(client, busy.matches[0])).text.includes('ValidatingAdmissionPolicy');
  const probes = {
    denies: async () => (await write('denied')).status === 403,
    keeps: async () => (await write('kept')).body.spec?.replicas === 2,
    holdsMatches: () => isRefusedByPolicy(collector),
    limitsGuard: () => isRefusedByPolicy(asGuard),
  };
  const untilInForce = (who) =>
    eventually(`"${CONTENDERS[who]}" is in force`, async () => {
      for (const [sign, probe] of Object.entries(probes))
        if ((await probe()) !== SIGNS[who].includes(sign)) return false;
      // A policy refuses everything until it has read its parameters.
      return (await write('free')).status === 200;
    });

  let current = 'guard';
  return async function use(who) {
    if (who === current) return;
    for (const object of objects[current]) await api.delete(pathOf(object));
    current = who;
    await untilInForce('none');
    for (const object of objects[who]) await api.create(object);
    await untilInForce(who);
  };
}

/** As the chart installed them. */
async function guardObjects(api) {
  const paths = [CONFIGURATION, MUTATIONS];
  for (const plural of ['validatingadmissionpolicies', 'validatingadmissionpolicybindings'])
    for (const { metadata } of await api.list(`${ADMISSION}/${plural}`))
      paths.push(`${ADMISSION}/${plural}/${metadata.name}`);
  return (await Promise.all(paths.map(api.get))).map((object) => ({
    ...object,
    metadata: { ...object.metadata, resourceVersion: undefined, managedFields: undefined },
  }));
}

/** Gives each one's objects, with the guard's own rules and conditions. The programs end with this process. */
async function startPeers({ plane, api, autoscalers }) {
  const peer = (name) => fileURLToPath(new URL(`peers/${name}`, import.meta.url));
  const pair = await plane.issue(['peer.default.svc']);
  const [cert, key] = [plane.write('peer.crt', pair.cert), plane.write('peer.key', pair.key)];
  const ports = { bare: await reservePort(), opa: await reservePort() };

  start(process.execPath, [peer('bare-webhook.js'), String(ports.bare), cert, key], { stdio: 'ignore' });
  const byFleet = autoscalers.map(({ metadata, spec, status }) => [
    spec.fleetName,
    [{ name: metadata.name, ...status }],
  ]);
  const data = plane.write('opa-data.json', { autoscalers: { games: Object.fromEntries(byFleet) } });
  const flags = [
    `--addr=127.0.0.1:${ports.opa}`,
    `--tls-cert-file=${cert}`,
    `--tls-private-key-file=${key}`,
    '--log-level=error',
    '--skip-version-check',
    '--optimize-store-for-read-speed',
  ];
  const { opa } = await provide(CATALOGUE.opa);
  start(opa, ['run', '--server', ...flags, peer('fleet.rego'), data], { stdio: 'ignore' });
  await api.create({ ...make.service('default', 'peer'), spec: LOCAL_SERVICE });

  const { webhooks } = await api.get(CONFIGURATION);
  const [validating, matches] = ['fleets.', 'matches.'].map((start) =>
    webhooks.find(({ name }) => name.startsWith(start)),
  );
  const [mutating] = (await api.get(MUTATIONS)).webhooks;
  const configuration = (type, webhook, name, path) =>
    make.webhookConfiguration(type, `${name}-${webhook.name}`, {
      ...webhook,
      name: `${name}.bench.internal`,
      clientConfig: {
        caBundle: plane.caBundle,
        service: { name: 'peer', namespace: 'default', port: ports[name], path },
      },
    });
  return {
    opa: [configuration('Validating', validating, 'opa', '/')],
    bare: [
      configuration('Validating', validating, 'bare', '/validate'),
      configuration('Validating', matches, 'bare', '/validate'),
      configuration('Mutating', mutating, 'bare', '/mutate'),
    ],
    policy: policyLike(validating),
  };
}

/** The fleet rule with the namespace's FleetAutoscalers as parameters. It cannot see the override on a Scale. */
function policyLike({ rules: resourceRules, matchConditions }) {
  const head = (kind) => ({
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind,
    metadata: { name: 'fleet' },
  });
  const allowedIf = [
    '!params.?status.?ableToScale.orValue(false)',
    'params.status.desiredReplicas == object.?spec.?replicas.orValue(0)',
    'has(object.metadata.deletionTimestamp)',
    "object.metadata.?annotations[?'agones-guard/allow-replica-writes'].orValue('') == 'true'",
  ];
  const spec = {
    paramKind: { apiVersion: 'autoscaling.agones.dev/v1', kind: 'FleetAutoscaler' },
    matchConstraints: { resourceRules },
    matchConditions: [
      { name: 'its-fleet', expression: 'params.spec.fleetName == request.name' },
      ...matchConditions,
    ],
    validations: [
      {
        expression: allowedIf.join(' || '),
        reason: 'Forbidden',
        messageExpression: "'FleetAutoscaler ' + params.metadata.name + ' owns the replicas'",
      },
    ],
  };
  const binding = {
    policyName: 'fleet',
    validationActions: ['Deny'],
    paramRef: { selector: {}, parameterNotFoundAction: 'Allow' },
  };
  return [
    { ...head('ValidatingAdmissionPolicy'), spec },
    { ...head('ValidatingAdmissionPolicyBinding'), spec: binding },
  ];
}
