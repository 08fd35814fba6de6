// Only Agones's controller removes its finalizer, so without one a deleted GameServer stays forever. Its pod
// keeps running too, so removing the finalizer ends its match, even when it is the controller that removes it.
import { attempt, isUnread } from '../../../kubernetes/client/unread.js';
import { groupBy } from '../../../collections.js';
import { webhooksInTheWay } from '../../../plan/actions/abandon-games.js';
import { awaitGameServerCrd } from '../../../plan/actions/remove-games.js';
import { gameServers, type GameServer } from '../../../agones/servers/game-servers.js';
import { crdMetadata } from '../../../agones/install/parts.js';
import { qualified } from '../../../kubernetes/client/call.js';
import { namesOf } from '../../../kubernetes/client/metadata.js';
import { remove, removeFinalizers } from '../../../plan/kubectl/commands.js';
import { say, type Step } from '../../../output/message.js';
import { counted, someOf } from '../../../output/text.js';
import { NO_HOOKS } from '../../../plan/reinstall.js';
import { knownCause, seeAbove, type Diagnosis, type DoctorRun } from '../../run.js';
import { isOlderThan, NORMAL_START_MS } from '../../evidence/fleet-servers.js';
import { installIncomplete } from './install-incomplete.js';

export const finalizersOrphaned: Diagnosis = {
  id: 'finalizers-orphaned',
  async find(run) {
    const controllers = await run.controllers();
    if (controllers.some(({ available }) => available)) return [];
    // A controller that is only down will handle the servers that are not being deleted when it is back.
    const [down] = controllers;
    // A controller that still wants replicas may only be moving to another node.
    const patience = down?.replicas ? NORMAL_START_MS : -Infinity;
    const orphans = (await run.allServers()).filter(
      ({ hasFinalizer, deletedAt }) => hasFinalizer && (deletedAt ? isOlderThan(patience, deletedAt) : !down),
    );
    if (orphans.length === 0) return [];
    const crd = await run.get(crdMetadata, qualified(gameServers.resource));
    const incomplete = down || crd?.deleting ? undefined : await knownCause(run, installIncomplete);
    const first = await removeBlockingWebhooks(run);
    const best = down
      ? `Best: restore the controller, Deployment ${down.namespace}/${down.name}, and stop here.`
      : `Best: restore the controller by installing Agones again, and stop here. ${NO_HOOKS}`;

    return [...groupBy(orphans, ({ namespace }) => namespace)].map(([namespace, servers], index) => {
      const [hasDeleted, loss] = [servers.some(({ deleting }) => deleting), describeLostMatches(servers)];
      // Restoring the controller ends the matches on deleted servers. A symptom's steps are not shown, so such a finding
      // stands alone, to keep that warning in sight.
      const causedBy = hasDeleted ? undefined : incomplete;
      const release: Step = {
        text: [
          "Without the controller, release them yourself, which works while Agones's webhook is dead.",
          loss,
        ],
        commands: [removeFinalizers({ resource: gameServers.resource, namespace }, down !== undefined)],
      };
      // Agones cannot come back into a namespace that these servers keep from going.
      const restoring = incomplete?.object === `Namespace/${namespace}` ? [] : [say(best, loss)];
      const finishing = index === 0 ? finishUninstall(orphans, first) : [SEE_FIRST];
      return {
        severity: hasDeleted ? 'error' : 'warning',
        object: `Namespace/${namespace}`,
        cause:
          `No controller is available to release Agones's finalizer from ${counted(servers.length, 'GameServer')} ` +
          `(${someOf(namesOf(servers), 3)}), so deleting them, or their namespace, cannot finish.`,
        steps: crd?.deleting
          ? finishing
          : causedBy
            ? [seeAbove(causedBy)]
            : [...restoring, ...first, release],
        causedBy,
      };
    });
  },
};

const SEE_FIRST = say('Follow the steps of the first such finding, which cover every namespace.');

function describeLostMatches(servers: GameServer[]): string {
  const matches = servers.filter(({ inUse, deleting }) => inUse && deleting).length;
  return matches > 0
    ? `This ends ${counted(matches, 'match', 'matches')} on deleted GameServers, whose pods still run.`
    : 'This ends any match on a GameServer that has been deleted, and no other.';
}

async function removeBlockingWebhooks(run: DoctorRun): Promise<Step[]> {
  const webhooks = await run.orNote(
    "whether Agones's webhooks would refuse that repair",
    attempt(run.agonesWebhooks()),
  );
  if (isUnread(webhooks)) return [];
  const commands = webhooksInTheWay(webhooks).flatMap((target) => remove(target));
  const text = ['If these webhooks are dead too, delete them, since they would refuse the next step:'];
  return commands.length > 0 ? [{ text, commands }] : [];
}

/** For a GameServer CRD that is being deleted. That waits for the servers of every namespace, and cannot be undone. */
function finishUninstall(servers: GameServer[], first: Step[]): Step[] {
  return [
    say(
      'The GameServer CRD is being deleted, which cannot be undone. Running pods go on serving their players,',
      'so let those leave first. Installing Agones now would end their matches too, and leave it without that CRD.',
    ),
    ...first,
    {
      text: ['Release the GameServers of every namespace, and let the CRD go.', describeLostMatches(servers)],
      commands: [removeFinalizers({ resource: gameServers.resource }), awaitGameServerCrd(servers.length)],
    },
    say('To have Agones back, install it only now, and then apply your Fleets again.', NO_HOOKS),
  ];
}
