// Puts every contender into one cluster. A label on an object says whose it is.
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { CATALOGUE } from '../test/sandbox/programs/catalogue.js';
import { LOCAL_SERVICE } from '../test/sandbox/control-plane.js';
import { CONFIGURATION, MUTATIONS } from '../test/sandbox/guard.js';
import * as make from '../test/sandbox/objects.js';
import { reservePort } from '../test/sandbox/ports.js';
import { start } from '../test/sandbox/processes.js';
import { provide } from '../test/sandbox/programs/programs.js';

export const CONTENDERS = {
  none: 'No guard',
  floor: 'Do-nothing webhook',
  policy: 'Admission policy',
  opa: 'OPA',
  guard: 'agones-guard',
};

const peer = (name) => fileURLToPath(new URL(`peers/${name}`, import.meta.url));
const only = (contender) => ({ matchLabels: { contender } });

const ADMISSION = '/apis/admissionregistration.k8s.io/v1';

/** Adds to a selector of the chart's, so that it leaves out the other contenders' objects. */
const withoutPeers = ({ matchLabels, matchExpressions = [] } = {}) => ({
  matchLabels,
  matchExpressions: [
    ...matchExpressions,
    { key: 'contender', operator: 'NotIn', values: Object.keys(CONTENDERS).filter((who) => who !== 'guard') },
  ],
});

/** Keeps the guard's webhooks and admission policies off the other contenders' objects. */
export async function confineGuard({ api, guard }) {
  const webhooks = [...(await api.get(CONFIGURATION)).webhooks, ...(await api.get(MUTATIONS)).webhooks];
  await guard.editWebhooks((name) => ({
    objectSelector: withoutPeers(webhooks.find((webhook) => webhook.name === name).objectSelector),
  }));
  const bindings = `${ADMISSION}/validatingadmissionpolicybindings`;
  for (const { metadata, spec } of await api.list(bindings)) {
    const objectSelector = withoutPeers(spec.matchResources?.objectSelector);
    await api.patch(`${bindings}/${metadata.name}`, { spec: { matchResources: { objectSelector } } });
  }
}

/** Sends the API server straight to one replica. */
export async function routeTo(guard, { port }) {
  await guard.editWebhooks(() => ({ clientConfig: { service: { port } } }));
  // The API server takes a moment to see the change.
  await sleep(1000);
  await guard.untilAnswering();
}

/** Gives the do-nothing webhook's port. The peers end with this process. */
export async function installPeers({ plane, api }, autoscalers) {
  // Every peer gets the guard's own rules, selector and matchConditions.
  const { rules, matchConditions, namespaceSelector } = (await api.get(CONFIGURATION)).webhooks.find(
    ({ name }) => name.startsWith('fleets.'),
  );
  const pair = await plane.issue(['peer.default.svc']);
  const [cert, key] = [plane.write('peer.crt', pair.cert), plane.write('peer.key', pair.key)];
  const ports = { floor: await reservePort(), opa: await reservePort() };

  start(process.execPath, [peer('do-nothing.js'), String(ports.floor), cert, key], { stdio: 'ignore' });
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
  ];
  const tuning = ['--skip-version-check', '--optimize-store-for-read-speed'];
  start(
    (await provide(CATALOGUE.opa)).opa,
    ['run', '--server', ...flags, ...tuning, peer('fleet.rego'), data],
    { stdio: 'ignore' },
  );

  const service = make.service('default', 'peer');
  Object.assign(service.spec, LOCAL_SERVICE);
  const webhooks = Object.entries(ports).map(([name, port]) =>
    make.webhookConfiguration('Validating', name, {
      name: `${name}.bench.internal`,
      clientConfig: {
        caBundle: plane.caBundle,
        service: { name: 'peer', namespace: 'default', port, path: '/' },
      },
      objectSelector: only(name),
      ...{ rules, matchConditions, namespaceSelector },
    }),
  );
  await plane.apply([service, ...webhooks, ...policy(rules, matchConditions)], '--validate=false');
  return ports.floor;
}

/** The fleet rule with the namespace's FleetAutoscalers as parameters. It cannot see the override on a Scale. */
function policy(resourceRules, matchConditions) {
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
    matchConstraints: { resourceRules, objectSelector: only('policy') },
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
