// Steps that take idle servers away, and leave every match alone.
import { FLEET_LABEL, gameServers, type GameServer } from '../../agones/servers/game-servers.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { IN_NO_SET, IN_SET, shutDownIdle } from '../../plan/kubectl/commands.js';
import type { Step } from '../../output/message.js';
import { fitted } from '../../output/text.js';

interface Where {
  namespace?: string;
  fleet?: string;
  name?: string;
}

/** `condition` is part of a Go template. Servers outside a set get a step of their own, since nothing brings them back. */
export function replaceIdle(
  idle: GameServer[],
  { namespace, fleet, name }: Where,
  condition: string,
): Step[] {
  const target = {
    resource: gameServers.resource,
    namespace,
    labelSelector: fleet && `${FLEET_LABEL}=${fleet}`,
    fieldSelector: name && `metadata.name=${name}`,
  };
  const lone = idle.filter(({ set }) => !set);
  const replace: Step = {
    text: [
      'Shut down the idle ones, which Agones then replaces. No match ends, even one that starts meanwhile.',
      'They all go at once, so a Fleet with no other Ready server refuses players until the new ones have started:',
    ],
    commands: [shutDownIdle(target, condition, IN_SET)],
  };
  const remove: Step = {
    text: [
      `No Fleet replaces ${fitted(namesOf(lone), 80)}. This deletes such servers if they are idle. Then create them again:`,
    ],
    commands: [shutDownIdle(target, condition, IN_NO_SET)],
  };
  return [...(lone.length < idle.length ? [replace] : []), ...(lone.length > 0 ? [remove] : [])];
}
