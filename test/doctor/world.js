// `doctor` on an in-memory cluster. test/e2e/doctor runs the commands that it prints on a real one.
import { readFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import { loadAll } from 'js-yaml';
import { ApiError, isRead } from '../../dist/kubernetes/client/call.js';
import { DoctorRun } from '../../dist/doctor/run.js';
import { diagnose } from '../../dist/doctor/index.js';
import { GUARD, PROBE } from '../../dist/names.js';
import { renderReport, reportAsJson } from '../../dist/doctor/rendering/findings.js';
import { overviewOf } from '../../dist/doctor/rendering/overview.js';
import { RULES } from '../../dist/rules/index.js';
import { INSTALL_YAML } from '../sandbox/guard.js';
import * as make from '../sandbox/objects.js';
import { fakeApi, install, releasedBy, withMetadata } from '../support/offline/fake-cluster.js';

export const ago = (seconds) => new Date(Date.now() - seconds * 1000).toISOString().replace(/\.\d+/, '');

/**
 * `failing` maps plurals to the HTTP status of their reads. `refused` says which access reviews fail. `webhookError`
 * and `discoveryError` are what calling Agones gives. `guardSays` are the guard's warnings, or false for silence.
 * `readOnly` refuses every write and every Secret.
 */
export async function examine(objects, options = {}) {
  const {
    failing = {},
    refused = () => false,
    webhookError,
    discoveryError,
    guardSays = [],
    scope,
  } = options;
  const reader = fakeApi(objects.flat(), failing);
  const modes = RULES.map(({ name }) => `${name}=${options.modes?.[name] ?? 'enforce'}`).join(' ');
  const answer = guardSays
    ? [PROBE.answer, PROBE.settings + modes, `${PROBE.settings}keep-replicas=false`, ...guardSays]
    : [];
  async function send(call) {
    const { verb, resource, body } = call;
    if (options.readOnly && (!isRead(call) || resource.plural === 'secrets'))
      throw ApiError.fromResponse(call, 403, `User cannot ${verb} resource ${resource.plural}`);
    if (resource.plural.endsWith('subjectaccessreviews'))
      return { body: { status: { allowed: !refused(body.spec.resourceAttributes, body.spec.user) } } };
    if (verb === 'delete')
      return {
        warnings: [...answer, ...(options.guardSaysOnce?.splice(0) ?? [])]
          .map((text) => `299 - "${text}"`)
          .join(),
      };
    if (verb === 'create' && options.webhookHangs) throw ApiError.late(call);
    if (verb === 'create' && webhookError)
      throw ApiError.fromResponse(
        call,
        500,
        `failed calling webhook "mutations.agones.dev": ${webhookError}`,
      );
    if (!resource.plural && discoveryError) throw ApiError.fromResponse(call, 503, discoveryError);
    if (verb === 'create' || !resource.plural) return { warnings: '' };
    const reply = await reader.send(call);
    if (call.asTable && resource.plural === 'pods') return podTable(reply, call, objects.flat());
    return call.asTable && !options.noNodeColumn ? withNodes(reply, objects.flat()) : reply;
  }
  const run = new DoctorRun({ send }, scope ?? 'default', scope, options.fleet);
  const report = await diagnose(run);
  const { findings, skipped = [], notes = [] } = reportAsJson(report, {});
  return {
    findings,
    skipped,
    notes,
    answers: report.fleets?.map(({ state }) => state) ?? [],
    skipCodes: Object.fromEntries(report.skipped.map(({ id, code }) => [id, code])),
    ids: findings.map(({ id }) => id),
    of: (id) => findings.find((finding) => finding.id === id),
    text: renderReport(await overviewOf(run, report.findings), report, {
      target: {},
      paint: (_, text) => text,
    }),
    calls: reader.calls,
  };
}

function podTable({ body }, { namespace }, objects) {
  const inPlace = objects.filter(({ kind, metadata }) => kind === 'Pod' && metadata.namespace === namespace);
  const statuses = new Map(inPlace.map(({ metadata, status }) => [metadata.name, status?.containerStatuses]));
  const rows = body.rows.map(({ cells: [name] }) => {
    const all = statuses.get(name) ?? [];
    return { cells: [name, `${all.filter(({ state }) => state.running).length}/${all.length}`] };
  });
  return { body: { ...body, rows } };
}

function withNodes({ body }, objects) {
  const nodes = new Map(objects.map(({ metadata, status }) => [metadata, status?.nodeName]));
  const rows = body.rows.map((row) => ({ ...row, cells: [...row.cells, nodes.get(row.object.metadata)] }));
  return { body: { ...body, rows, columnDefinitions: [...body.columnDefinitions, { name: 'Node' }] } };
}

export const commandsOf = ({ steps }) => steps.flatMap(({ commands }) => commands).join('\n');

/** Leaves out each object that is named as "Kind" or "Kind/name". */
export const without = (objects, ...names) =>
  objects
    .flat()
    .filter(({ kind, metadata }) => !names.includes(kind) && !names.includes(`${kind}/${metadata.name}`));

/** A healthy Agones, and a namespace `games` that is ready for games. */
export const agones = (options) => [
  ...install('agones-system', options),
  make.namespace('default'),
  make.namespace('games'),
  ...make.sdkAccess('games'),
  make.disruptionBudget('games'),
];

export const BY_HELM = { annotations: releasedBy('agones', 'agones-system') };
export const BY_ARGO = { annotations: { 'argocd.argoproj.io/tracking-id': 'agones:x' } };
export const BY_FLUX = {
  ...BY_HELM,
  labels: { 'helm.toolkit.fluxcd.io/name': 'agones', 'helm.toolkit.fluxcd.io/namespace': 'flux' },
};

export function helmRecord(
  namespace,
  name,
  objects,
  { status = 'deployed', revision = 1, age = 0, description, storedIn = namespace, method } = {},
) {
  const record = {
    namespace,
    info: { status, description },
    apply_method: method,
    manifest: objects.map((object) => `---\n${JSON.stringify(object)}\n`).join(''),
    hooks: [{ events: ['pre-delete'] }],
  };
  return {
    kind: 'Secret',
    metadata: {
      name: `sh.helm.release.v1.${name}.v${revision}`,
      namespace: storedIn,
      creationTimestamp: ago(age),
      labels: { owner: 'helm', name, status, version: String(revision) },
    },
    data: { release: btoa(gzipSync(JSON.stringify(record)).toString('base64')) },
  };
}

export const agonesRecord = (status) => helmRecord('agones-system', 'agones', agones(), { status });

const installYaml = loadAll(readFileSync(INSTALL_YAML, 'utf8')).filter(Boolean);

/** With the webhooks and policies of its install.yaml. The validating configuration comes last. */
export function guard({ available = 1, caBundle = 'Y2E=', namespaceSelector } = {}) {
  const clientConfig = { caBundle, service: { name: GUARD, namespace: GUARD } };
  const configurations = ['Mutating', 'Validating'].map((type) => {
    const { kind, webhooks } = installYaml.find((each) => each.kind === `${type}WebhookConfiguration`);
    return {
      kind,
      metadata: { name: GUARD },
      webhooks: webhooks.map(({ name }) => ({ name, clientConfig, namespaceSelector })),
    };
  });
  return [
    make.namespace(GUARD),
    make.service(GUARD, GUARD, { role: GUARD }),
    { ...make.deployment(GUARD, GUARD), status: { availableReplicas: available } },
    ...installYaml.filter(({ kind }) => kind.startsWith('ValidatingAdmissionPolicy')),
    ...configurations,
  ];
}

/** A Fleet with no servers, which wants none. */
export const quietFleet = (name, metadata) => make.fleet('games', name, 0, { uid: name, ...metadata });

export const scaler = (fleetName, policy, { name, able = true, ...status } = {}) => ({
  ...make.autoscaler('games', fleetName, {}, name),
  ...(policy && { spec: { fleetName, policy } }),
  status: { ableToScale: able, ...status },
});

export const event = (object, reason, message, age = 0) => ({
  ...withMetadata(make.warning(object, reason, message), { name: `${object.metadata.name}.${reason}` }),
  lastTimestamp: ago(age),
});

/**
 * A Fleet in `games`, with a GameServerSet for each of `sets`, which maps an image to its servers. A server is a
 * state, or `{ state, age, node, pod }`, where `pod` is its pod's status. `image` is the one in the Fleet's template.
 */
export function fleet(name, replicas, sets, { image = Object.keys(sets).at(-1), age = 3600, metadata } = {}) {
  const created = (seconds) => ({ creationTimestamp: ago(seconds) });
  const scalable = (kind, own, count, withImage, more) => ({
    kind,
    metadata: { name: own, namespace: 'games', ...more },
    spec: { replicas: count, ...make.withImage(withImage).spec },
  });
  const parts = Object.entries(sets).flatMap(([own, states], index) => {
    const set = `${name}-${own}`;
    const labels = { 'agones.dev/fleet': name, 'agones.dev/gameserverset': set };
    const owned = { labels, ownerReferences: [{ kind: 'GameServerSet', name: set }] };
    const setMetadata = { ...created(age - index), ownerReferences: [{ kind: 'Fleet', name }] };
    return [
      scalable('GameServerSet', set, states.length, own, setMetadata),
      ...states.flatMap((each, number) => server(`${set}-${number}`, each, owned)),
    ];
  });
  return [scalable('Fleet', name, replicas, image, { ...created(age), ...metadata }), ...parts];
}

export function server(name, given, metadata) {
  const {
    state,
    age = 3600,
    node,
    pod,
    podLabels,
    podSpec,
    podMetadata,
    more,
  } = typeof given === 'string' ? { state: given } : given;
  const creationTimestamp = ago(age);
  const own = make.gameServer('games', name, state, { uid: name, creationTimestamp, ...metadata, ...more });
  return [
    { ...own, status: { state, nodeName: node } },
    {
      kind: 'Pod',
      metadata: {
        name,
        namespace: 'games',
        creationTimestamp,
        labels: { 'agones.dev/role': 'gameserver', 'agones.dev/gameserver': name, ...podLabels },
        annotations: { 'agones.dev/container': 'game' },
        ownerReferences: make.ownedBy(own),
        ...podMetadata,
      },
      spec: { nodeName: node, serviceAccountName: 'agones-sdk', ...podSpec },
      status: pod,
    },
  ];
}
