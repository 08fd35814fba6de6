// The kubectl commands that a person can paste. Each tolerates objects that have gone, and each wait has a timeout.
import { unique } from '../../collections.js';
import { namespacesOf } from '../../agones/games.js';
import { gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import { RESOURCES } from '../../kubernetes/client/resources.js';
import { inNamespace, isPlain, kubectl, pipe, type Command } from '../../output/command.js';
import { named, type Target } from './target.js';

/** No command if there is nothing to delete. */
export const remove = (...targets: Target[]): Command[] => removeWith([], ...targets);

export const removeWith = (flags: string[], ...targets: Target[]): Command[] =>
  targets.flatMap((target) => {
    const tolerant = target.names && target.resource !== RESOURCES.namespaces ? ['--ignore-not-found'] : [];
    return splitByLength(target, (some) =>
      shortened('delete', objects(some), ...flags, ...tolerant, timeout(some)),
    );
  });

/** Splits the names over several commands, so that each is short enough to check by eye. */
function splitByLength(target: Target, commandFor: (some: Target) => Command): Command[] {
  if (!target.names) return [commandFor(target)];
  const lines: string[][] = [];
  for (const name of target.names) {
    const last = lines.at(-1);
    // An unusual name gets a command of its own, since kubectl splits the first of several arguments at its commas.
    if (last?.every(isWord) && isWord(name) && isPlain(commandFor({ ...target, names: [...last, name] })))
      last.push(name);
    else lines.push([name]);
  }
  return lines.map((names) => commandFor({ ...target, names }));
}

export const patch = (target: Target, body: object): Command =>
  kubectl('patch', ...objects(target), ...mergePatch(body));

export const patchPaths = (target: Target, operations: object[]): Command =>
  kubectl('patch', ...objects(target), '--type=json', '-p', JSON.stringify(operations));

export function annotate(target: Target, annotations: Record<string, string | null>): Command {
  const pairs = Object.entries(annotations).map(([key, value]) =>
    value === null ? `${key}-` : `${key}=${value}`,
  );
  const command = shortened('annotate', objects(target), ...pairs, '--overwrite');
  // In `kubectl annotate`, a name such as a=b or a- would pass for an annotation.
  const canAnnotate = !target.names || (isPlain(command) && target.names.every(isWord));
  return canAnnotate ? command : patch(target, { metadata: { annotations } });
}

export const setOverride = (target: Target, key: string): Command => annotate(target, { [key]: 'true' });

/** This needs a pipe, since `kubectl patch` takes no selector. It succeeds if no object has a finalizer. */
export function removeFinalizers(target: Target, onlyDeleting = false): Command {
  const filter = onlyDeleting ? '@.metadata.deletionTimestamp' : '@.metadata.finalizers';
  const names = `-o=jsonpath={range .items[?(${filter})].metadata}-n={.namespace} {.name} {end}`;
  const clear = ['kubectl', 'patch', typeOf(target), ...mergePatch({ metadata: { finalizers: null } })];
  return pipe(kubectl('get', typeOf(target), ...where(target), names), [
    ['xargs', '-r', '-n2', '-P8', ...clear],
  ]);
}

export const scale = (target: Target, count: number, ...others: Target[]): Command =>
  shortened('scale', objects(target, ...others), `--replicas=${count}`);

export const DRAIN_MINUTES = 30;

/** The wait succeeds at once if there are no such objects. */
export const awaitGone = (first: Target, ...others: Target[]): Command =>
  shortened('wait', objects(first, ...others), '--for=delete', timeout(first, DRAIN_MINUTES));

export function waitUntil(
  target: Target,
  until: 'deleted' | 'available' | { replicas: number },
  minutes?: number,
): Command {
  const condition =
    typeof until === 'object'
      ? `jsonpath={.status.replicas}=${until.replicas}`
      : { deleted: 'delete', available: 'condition=Available' }[until];
  return shortened('wait', objects(target), `--for=${condition}`, timeout(target, minutes));
}

/** The `test` operation makes the patch fail on a server that has been allocated since it was read. */
export function shutDown(idle: Pick<GameServer, 'name' | 'namespace' | 'state'>[]): Command[] {
  const path = '/status/state';
  return namespacesOf(idle).flatMap((namespace) => {
    const here = idle.filter((server) => server.namespace === namespace);
    return unique(here.map(({ state }) => state)).map((state) =>
      patchPaths(
        named(
          gameServers.resource,
          here.filter((server) => server.state === state),
          namespace,
        ),
        [
          { op: 'test', path, value: state },
          { op: 'replace', path, value: 'Shutdown' },
        ],
      ),
    );
  });
}

const typeOf = ({ resource }: Target): string => resource.alias ?? resource.plural;

const SELECTOR = '--selector=';
const SHORT_FLAGS = new Map([
  ['--namespace', '-n'],
  ['--all-namespaces', '-A'],
]);

/** Uses kubectl's short flags where long names leave no room. Types stay whole: a short name can be another CRD's. */
function shortened(verb: string, args: string[], ...flags: string[]): Command {
  const full = kubectl(verb, ...args, ...flags);
  if (isPlain(full)) return full;
  const abbreviate = (arg: string): string[] =>
    arg.startsWith(SELECTOR) ? ['-l', arg.slice(SELECTOR.length)] : [SHORT_FLAGS.get(arg) ?? arg];
  return kubectl(verb, ...args.flatMap(abbreviate), ...flags);
}

const where = ({ resource, namespace, labelSelector, fieldSelector }: Target): string[] => [
  ...(resource.clusterWide ? [] : inNamespace(namespace)),
  ...(labelSelector ? [SELECTOR + labelSelector] : []),
  ...(fieldSelector ? [`--field-selector=${fieldSelector}`] : []),
];

/** The arguments that select the target. `others` add more types, with the same namespace and selectors. */
function objects(target: Target, ...others: Target[]): string[] {
  const { names, labelSelector, fieldSelector } = target;
  const type = [target, ...others].map(typeOf).join();
  if (!names) return [type, ...((labelSelector ?? fieldSelector) ? [] : ['--all']), ...where(target)];
  // RBAC names can be almost anything. As type/name, one cannot pass for a flag or a list of types.
  return [
    ...(names.every(isWord) ? [type, ...names] : names.map((name) => `${type}/${name}`)),
    ...where(target),
  ];
}

const isWord = (name: string): boolean => /^\w([\w.:-]*\w)?$/.test(name);

const mergePatch = (body: object): string[] => ['--type=merge', '-p', JSON.stringify(body)];

/** kubectl handles about 5 objects a second. The timeout grows with the count, and allows for half that speed. */
const timeout = ({ count = 0 }: Target, minutes = 5): string =>
  `--timeout=${minutes + Math.floor(count / 150)}m`;
