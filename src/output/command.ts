// Commands are kept as argument lists, and become shell text only in `renderCommand`.
import { UNPRINTABLE } from './text.js';

type Invocation = ['kubectl' | 'helm' | 'xargs' | 'agones-guard', ...string[]];
/** One program, or a pipe. */
export type Command = Invocation[];

/** The --kubeconfig and --context that make a printed command act on the cluster that was read. */
export interface ClusterChoice {
  kubeconfig?: string;
  context?: string;
}

export const kubectl = (...args: string[]): Command => [['kubectl', ...args]];
export const helm = (...args: string[]): Command => [['helm', ...args]];
export const guard = (...args: string[]): Command => [['agones-guard', ...args]];
export const pipe = (...commands: Command[]): Command => commands.flat();

export const inNamespace = (namespace?: string): string[] =>
  namespace === undefined ? ['--all-namespaces'] : ['--namespace', namespace];

/** Adds the flags that choose the cluster to every program in the pipe. */
export const pinned = (command: Command, { kubeconfig, context }: ClusterChoice): Command =>
  command.map((invocation) => {
    const program = invocation.find((word) => word !== 'xargs' && !word.startsWith('-'));
    return [
      ...invocation,
      ...(kubeconfig ? ['--kubeconfig', kubeconfig] : []),
      ...(context ? [program === 'helm' ? '--kube-context' : '--context', context] : []),
    ];
  });

export const renderCommand = (command: Command, target: ClusterChoice = {}): string =>
  pinned(command, target)
    .map((invocation) => invocation.map(quote).join(' '))
    .join(' | ');

const MAX_COMMAND = 130;

/** Whether the command has no pipe, and is short enough to check by eye. A `kubectl patch` may be of any length. */
export const isPlain = (command: Command): boolean =>
  command.length === 1 && (command[0]?.[1] === 'patch' || renderCommand(command).length <= MAX_COMMAND);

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
