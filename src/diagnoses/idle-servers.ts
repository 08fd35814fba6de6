// The command that shuts down some idle servers, whenever it is pasted.
import {
  FLEET_LABEL,
  gameServers,
  MATCH_STATES,
  SET_LABEL,
  type GameServer,
} from '../agones/game-servers.js';
import { qualified } from '../cluster/call.js';
import { namesOf } from '../cluster/metadata.js';
import { inNamespace, kubectl, pipe, type Command } from '../output/command.js';
import type { Step } from '../output/message.js';
import { fitted } from '../output/text.js';

interface Where {
  namespace?: string;
  fleet?: string;
  name?: string;
}

/** For `condition`. Only a server in a GameServerSet is replaced. */
const IN_SET = `(and .metadata.labels (index .metadata.labels "${SET_LABEL}"))`;

/**
 * `condition` is part of a Go template. With its resourceVersion, the patch fails on a server that has been
 * allocated since it was read.
 */
function shutDownIdleWhere({ namespace, fleet, name }: Where, condition: string): Command {
  const type = qualified(gameServers.resource);
  const spared = [...MATCH_STATES, 'Shutdown'].map((state) => `"${state}"`).join(' ');
  const patch = JSON.stringify({
    metadata: { resourceVersion: '{{.resourceVersion}}' },
    status: { state: 'Shutdown' },
  });
  const words = `-n={{.namespace}} {{.name}} -p=${patch.replaceAll('"', '\\"')}`;
  const template = `{{range .items}}{{if and .status ${condition} (not (eq .status.state ${spared}))}}{{with .metadata}}${words} {{end}}{{end}}{{end}}`;
  const selector = [
    ...(fleet ? [`--selector=${FLEET_LABEL}=${fleet}`] : []),
    ...(name ? [`--field-selector=metadata.name=${name}`] : []),
  ];
  return pipe(kubectl('get', type, ...inNamespace(namespace), ...selector, `-o=go-template=${template}`), [
    ['xargs', '-r', '-n3', '-P8', 'kubectl', 'patch', type, '--type=merge'],
  ]);
}

/** Servers outside a set get a step of their own, since nothing brings them back. */
export function replaceIdle(idle: GameServer[], where: Where, condition: string): Step[] {
  const lone = idle.filter(({ set }) => !set);
  const replace: Step = {
    text: [
      'Shut down the idle ones, which Agones then replaces. No match ends, even one that starts meanwhile.',
      'Their Fleets are short of Ready servers until the new ones have started:',
    ],
    commands: [shutDownIdleWhere(where, `${condition} ${IN_SET}`)],
  };
  const remove: Step = {
    text: [
      `No Fleet replaces ${fitted(namesOf(lone), 80)}. This deletes such servers if they are idle. Then create them again:`,
    ],
    commands: [shutDownIdleWhere(where, `${condition} (not ${IN_SET})`)],
  };
  return [...(lone.length < idle.length ? [replace] : []), ...(lone.length > 0 ? [remove] : [])];
}
