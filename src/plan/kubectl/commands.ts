// The kubectl commands that a person can paste. Each tolerates what has just gone, and gives up waiting in the end.
import { gameServerSets } from '../../agones/fleets.js';
import { gameServers, MATCH_STATES } from '../../agones/servers/game-servers.js';
import type { Resource } from '../../kubernetes/client/call.js';
import { inNamespace, isPlain, kubectl, pipe, type Command } from '../../output/command.js';
import { isEmpty, type Target } from './target.js';

/** No command if there is nothing to delete. */
export const remove = (...targets: Target[]): Command[] => removeWith([], ...targets);

export function removeWith(flags: string[], ...targets: Target[]): Command[] {
  const [first, ...others] = targets.filter((target) => !isEmpty(target));
  if (!first) return [];
  const tolerant = first.names ? ['--ignore-not-found'] : [];
  return [typed('delete', objects(first, ...others), ...flags, ...tolerant, timeout(first))];
}

export function removeNamedAnywhere(resource: Resource, names: string[]): Command {
  const target = { resource };
  const wanted = `eq .name ${names.map((name) => `"${name}"`).join(' ')}`;
  const template = `{{range .items}}{{with .metadata}}{{if ${wanted}}}-n={{.namespace}} {{.name}} {{end}}{{end}}{{end}}`;
  const deletion = kubectl('delete', typeOf(target), '--ignore-not-found', timeout(target));
  return pipe(get(target, `-o=go-template=${template}`), xargs(2, deletion));
}

export const patch = (target: Target, body: object): Command =>
  kubectl('patch', ...objects(target), ...mergePatch(body));

export const patchPaths = (target: Target, operations: object[]): Command =>
  kubectl('patch', ...objects(target), '--type=json', '-p', JSON.stringify(operations));

export function annotate(target: Target, annotations: Record<string, string | null>): Command {
  const pairs = Object.entries(annotations).map(([key, value]) =>
    value === null ? `${key}-` : `${key}=${value}`,
  );
  const command = typed('annotate', objects(target), ...pairs, '--overwrite');
  // In `kubectl annotate`, a name such as a=b or a- would pass for an annotation.
  const isSayable = !target.names || (isPlain(command) && target.names.every(isWord));
  return isSayable ? command : patch(target, { metadata: { annotations } });
}

export const setOverride = (target: Target, key: string): Command => annotate(target, { [key]: 'true' });

export const removeFinalizers = (target: Target, onlyDeleting = false): Command =>
  onEach(
    target,
    onlyDeleting ? '@.metadata.deletionTimestamp' : '@.metadata.finalizers',
    kubectl('patch', typeOf(target), ...mergePatch({ metadata: { finalizers: null } })),
  );

export function scale(target: Target, count: number): Command {
  const replicas = `--replicas=${count}`;
  // The controller deletes an old set once it is empty, and `--all` would stop at the first that has gone.
  if (!target.names && target.resource === gameServerSets.resource)
    return onEach(target, '@.spec.replicas!=0', kubectl('scale', typeOf(target), replicas));
  if (target.namespace) return typed('scale', objects(target), replicas);
  // `kubectl scale` has no --all-namespaces.
  return pipe(get(target, '-o', 'json'), kubectl('scale', replicas, '-f', '-'));
}

export function waitUntil(
  target: Target,
  until: 'deleted' | 'available' | { replicas: number },
  minutes?: number,
): Command {
  const limit = timeout(target, minutes);
  // Servers that are shutting down can be thousands, and kubectl would ask about each.
  if (until === 'deleted' && !target.names && target.resource === gameServers.resource) {
    const living = get(target, '-o=jsonpath={.items[?(@.status.state!="Shutdown")]}');
    return pipe(living, kubectl('wait', '--for=delete', limit, '-f', '-'));
  }
  const condition =
    typeof until === 'object'
      ? `jsonpath={.status.replicas}=${until.replicas}`
      : { deleted: 'delete', available: 'condition=Available' }[until];
  return typed('wait', objects(target), `--for=${condition}`, limit);
}

/** Conditions for `shutDownIdle`. Only a server in a GameServerSet is replaced. */
export const IN_SET =
  '(and .metadata.ownerReferences (eq (index .metadata.ownerReferences 0).kind "GameServerSet"))';
export const IN_NO_SET = `(not ${IN_SET})`;

/**
 * Each condition is part of a Go template. With its resourceVersion, the patch fails on a server that has been
 * allocated since it was read.
 */
export function shutDownIdle(target: Target, ...conditions: string[]): Command {
  const spared = [...MATCH_STATES, 'Shutdown'].map((state) => `"${state}"`).join(' ');
  const patch = JSON.stringify({
    metadata: { resourceVersion: '{{.resourceVersion}}' },
    status: { state: 'Shutdown' },
  });
  const words = `-n={{.namespace}} {{.name}} -p=${patch.replaceAll('"', '\\"')}`;
  const wanted = ['.status', ...conditions, `(not (eq .status.state ${spared}))`].join(' ');
  const template = `{{range .items}}{{if and ${wanted}}}{{with .metadata}}${words} {{end}}{{end}}{{end}}`;
  return pipe(
    get(target, `-o=go-template=${template}`),
    xargs(3, kubectl('patch', typeOf(target), '--type=merge')),
  );
}

const typeOf = ({ resource }: Target): string => resource.alias ?? resource.plural;

const SHORT_NAMES = new Map([
  ['fleets', 'flt'],
  ['fleetautoscalers', 'fas'],
  ['gameservers', 'gs'],
  ['gameserversets', 'gss'],
  ['serviceaccounts', 'sa'],
  ['poddisruptionbudgets', 'pdb'],
]);

/** Where long names leave no room, it falls back on kubectl's own abbreviations. */
function typed(verb: string, [types = '', ...args]: string[], ...flags: string[]): Command {
  const full = kubectl(verb, types, ...args, ...flags);
  if (isPlain(full)) return full;
  const short = types.split(',').map((type) => SHORT_NAMES.get(type) ?? type);
  return kubectl(verb, short.join(), ...args.map((arg) => (arg === '--namespace' ? '-n' : arg)), ...flags);
}

const where = ({ resource, namespace, labelSelector, fieldSelector }: Target): string[] => [
  ...(resource.clusterWide ? [] : inNamespace(namespace)),
  ...(labelSelector ? [`--selector=${labelSelector}`] : []),
  ...(fieldSelector ? [`--field-selector=${fieldSelector}`] : []),
];

/** The targets of one command lie in one place, and are all named or all selected alike. */
function objects(first: Target, ...others: Target[]): string[] {
  const all = [first, ...others];
  if (!first.names) {
    const every = (first.labelSelector ?? first.fieldSelector) ? [] : ['--all'];
    return [all.map(typeOf).join(','), ...every, ...where(first)];
  }
  // RBAC names can be almost anything. As type/name, one cannot pass for a flag or a list of types.
  const plain = others.length === 0 && first.names.every(isWord);
  const names = plain
    ? [typeOf(first), ...first.names]
    : all.flatMap((target) => target.names?.map((name) => `${typeOf(target)}/${name}`) ?? []);
  return [...names, ...where(first)];
}

const isWord = (name: string): boolean => /^\w([\w.:-]*\w)?$/.test(name);

const mergePatch = (body: object): string[] => ['--type=merge', '-p', JSON.stringify(body)];

/** kubectl gets through about 5 objects a second. This allows for half of that. */
const timeout = ({ count = 0 }: Target, minutes = 5): string =>
  `--timeout=${minutes + Math.floor(count / 150)}m`;

const get = (target: Target, ...output: string[]): Command =>
  kubectl('get', typeOf(target), ...where(target), ...output);

/** Runs `command` on each `words` words of its input. Unlike `-f -`, it succeeds when there are none. */
const xargs = (words: number, command: Command): Command => [
  ['xargs', '-r', `-n${words}`, '-P8', ...command.flat()],
];

const onEach = (target: Target, filter: string, command: Command): Command =>
  pipe(
    get(target, `-o=jsonpath={range .items[?(${filter})].metadata}-n={.namespace} {.name} {end}`),
    xargs(2, command),
  );
