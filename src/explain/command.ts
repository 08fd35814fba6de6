// Commands are kept as argument lists, and become shell text only in `renderCommand`.
import { qualified, type Resource } from '../cluster/call.js';
import type { ClusterChoice } from '../cluster/kubeconfig.js';
import { UNPRINTABLE } from './text.js';

type Invocation = ['kubectl' | 'helm' | 'xargs', ...string[]];
/** One program, or a pipe. */
export type Command = Invocation[];

export interface Step {
  /** One line each. None starts with a program's name, so that only commands look like commands. */
  text: string[];
  commands: Command[];
  /** A command that the reader must complete. It is shown in backticks, as part of the text. */
  draft?: Command;
}

/** A step that only the reader can take. */
export const say = (...text: string[]): Step => ({ text, commands: [] });

export const kubectl = (...args: string[]): Command => [['kubectl', ...args]];
export const helm = (...args: string[]): Command => [['helm', ...args]];
export const pipe = (...commands: Command[]): Command => commands.flat();

/** Runs `command` on each `words` words of its input. Unlike `-f -`, it succeeds when there are none. */
export const forEach = (words: number, command: Command): Command => [
  ['xargs', '-r', `-n${words}`, '-P8', ...command.flat()],
];

/** kubectl gets through about 5 objects a second. This allows for half of that. */
export const timeoutFor = (objects: number, minutes = 5): string =>
  `--timeout=${minutes + Math.floor(objects / 150)}m`;

export const inNamespace = (namespace?: string): string[] =>
  namespace === undefined ? ['--all-namespaces'] : ['--namespace', namespace];

/** Every delete tolerates an object that has just gone, and gives up waiting in the end. */
export const remove = (...args: string[]): Command =>
  kubectl('delete', ...args, '--ignore-not-found', timeoutFor(0));

/** No command if there is nothing to delete. */
export function removeNamed(type: string, names: string[], ...flags: string[]): Command[] {
  if (names.length === 0) return [];
  // RBAC names can be almost anything. As type/name, one cannot pass for a flag or a list of types.
  const plain = names.every((name) => /^\w[\w.:-]*$/.test(name));
  return [remove(...(plain ? [type, ...names] : names.map((name) => `${type}/${name}`)), ...flags)];
}

export const removeAll = (resource: Resource, namespace: string | undefined, objects: number): Command =>
  kubectl(
    'delete',
    qualified(resource),
    '--all',
    ...inNamespace(namespace),
    '--ignore-not-found',
    timeoutFor(objects),
  );

/** `target` pins the command, in every part of a pipe, to the cluster that was read. */
export function renderCommand(command: Command, target: ClusterChoice = {}): string {
  return command
    .map((invocation) => {
      const contextFlag = invocation[0] === 'helm' ? '--kube-context' : '--context';
      const pins = [
        ...(target.kubeconfig ? ['--kubeconfig', target.kubeconfig] : []),
        ...(target.context ? [contextFlag, target.context] : []),
      ];
      return [...invocation, ...pins].map(quote).join(' ');
    })
    .join(' | ');
}

function quote(argument: string): string {
  if (/^[\w@/.-][\w@%+=:,./-]*$/.test(argument)) return argument;
  // For readability the quotes go round the value alone: --output=jsonpath='{...}'.
  const flag = /^--?[a-z-]+=(?:[a-z-]+=)?/.exec(argument)?.[0] ?? '';
  const value = argument
    .slice(flag.length)
    .replaceAll("'", `'\\''`)
    .replace(
      UNPRINTABLE,
      (character) => `'$'${Buffer.from(character).toString('hex').replace(/../g, '\\x$&')}''`,
    );
  return `${flag}'${value}'`;
}
