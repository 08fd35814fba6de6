// Reads a plan as the commands that a person can paste.
import { gameServers, gameServerSets, MATCH_STATES } from '../agones/game-servers.js';
import { qualified } from '../cluster/call.js';
import { helm, inNamespace, kubectl, pipe, type Command } from '../output/command.js';
import type { Message, PrintedStep } from '../output/message.js';
import type { Action, Step, Target } from './action.js';

export function printStep({ text, actions }: Step): PrintedStep {
  const isDraft = (action: Action): boolean => action.type === 'by-hand' && action.draft === true;
  return {
    text,
    commands: actions.filter((action) => !isDraft(action)).map(commandFor),
    drafts: actions.filter(isDraft).map(commandFor),
  };
}

export const printMessage = (message: Message<Step>): Message => ({
  ...message,
  steps: message.steps.map(printStep),
  override: printStep(message.override),
});

export function commandFor(action: Action): Command {
  switch (action.type) {
    case 'delete':
      return deletion(action);
    case 'stop-autoscalers':
      return deletion({ type: 'delete', targets: [action.target] });
    case 'scale':
      return scaling(action.target, `--replicas=${action.replicas}`);
    case 'patch':
      return kubectl('patch', ...objects(action.target), ...mergePatch(action.patch));
    case 'annotate': {
      const pairs = Object.entries(action.annotations).map(([key, value]) =>
        value === null ? `${key}-` : `${key}=${value}`,
      );
      return kubectl('annotate', ...objects(action.target), ...pairs, '--overwrite');
    }
    case 'wait':
      return waiting(action);
    case 'shut-down-idle':
      return shutDownIdle(action.target);
    case 'remove-finalizers':
      return onEach(
        action.target,
        action.onlyDeleting ? '@.metadata.deletionTimestamp' : '@.metadata.finalizers',
        kubectl('patch', typeOf(action.target), ...mergePatch({ metadata: { finalizers: null } })),
      );
    case 'uninstall':
      // The chart's pre-delete hook stalls when its pod cannot run, and leaves its own RBAC behind.
      return helm(
        'uninstall',
        action.release.name,
        ...inNamespace(action.release.namespace),
        '--no-hooks',
        '--ignore-not-found',
      );
    case 'by-hand':
      return action.command;
  }
}

const typeOf = ({ resource }: Target): string => resource.alias ?? qualified(resource);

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
  const plain = others.length === 0 && first.names.every((name) => /^\w[\w.:-]*$/.test(name));
  const names = plain
    ? [typeOf(first), ...first.names]
    : all.flatMap((target) => target.names?.map((name) => `${typeOf(target)}/${name}`) ?? []);
  return [...names, ...where(first)];
}

const mergePatch = (patch: object): string[] => ['--type=merge', '-p', JSON.stringify(patch)];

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

/** It tolerates an object that has just gone, and gives up waiting in the end. */
function deletion({ targets: [first, ...others], force, dryRun }: Action & { type: 'delete' }): Command {
  if (!first) throw new Error('a deletion has no target');
  const flags = [...(force ? ['--force'] : []), ...(dryRun ? ['--dry-run=server'] : [])];
  return kubectl('delete', ...objects(first, ...others), ...flags, '--ignore-not-found', timeout(first));
}

function scaling(target: Target, replicas: string): Command {
  // The controller deletes an old set once it is empty, and `--all` would stop at the first that has gone.
  if (!target.names && target.resource === gameServerSets.resource)
    return onEach(target, '@.spec.replicas!=0', kubectl('scale', typeOf(target), replicas));
  if (target.namespace) return kubectl('scale', ...objects(target), replicas);
  // `kubectl scale` has no --all-namespaces.
  return pipe(get(target, '-o', 'json'), kubectl('scale', replicas, '-f', '-'));
}

function waiting({ target, until, minutes }: Action & { type: 'wait' }): Command {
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
  return kubectl('wait', ...objects(target), `--for=${condition}`, limit);
}

/** With its resourceVersion, the patch fails on a server that has been allocated since it was read. */
function shutDownIdle(target: Target): Command {
  const spared = [...MATCH_STATES, 'Shutdown'].map((state) => `"${state}"`).join(' ');
  const patch = JSON.stringify({
    metadata: { resourceVersion: '{{.resourceVersion}}' },
    status: { state: 'Shutdown' },
  });
  const words = `-n={{.namespace}} {{.name}} -p=${patch.replaceAll('"', '\\"')}`;
  const inSet =
    '(and .metadata.ownerReferences (eq (index .metadata.ownerReferences 0).kind "GameServerSet"))';
  const template = `{{range .items}}{{if not (or (eq .status.state ${spared}) ${inSet})}}{{with .metadata}}${words} {{end}}{{end}}{{end}}`;
  return pipe(
    get(target, `-o=go-template=${template}`),
    xargs(3, kubectl('patch', typeOf(target), '--type=merge')),
  );
}
