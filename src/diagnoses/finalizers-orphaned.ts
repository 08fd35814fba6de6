// Only Agones's controller removes its finalizer, so without one a deleted GameServer stays forever.
import { gameServers, type GameServer } from '../cluster/game-kinds.js';
import type { Kind } from '../cluster/kind.js';
import { say, type Step } from '../explain/command.js';
import { releaseFinalizers, removeWebhooks } from '../explain/game-steps.js';
import { counted, someOf } from '../explain/text.js';
import { names } from '../rules/namespace-deletion.js';
import { groupBy, type Diagnosis } from './examination.js';

const heads: Kind<GameServer> = { ...gameServers, metadataOnly: true };

export const finalizersOrphaned: Diagnosis = {
  id: 'finalizers-orphaned',
  async run(exam) {
    const controllers = await exam.controllers();
    if (controllers.some(({ running }) => running)) return [];
    // A controller that is merely down will see to the living ones when it is back.
    const [down] = controllers;
    const orphans = (await exam.all(heads)).filter(({ held, deleting }) => held && (deleting || !down));
    const inTheWay = (await exam.agonesWebhooks().catch(() => [])).filter(
      ({ seesGameServerUpdates }) => seesGameServerUpdates,
    );
    const clearTheWay: Step[] =
      inTheWay.length > 0
        ? [
            {
              text: [
                'Otherwise, if these webhooks are dead too, delete them, since they would refuse the next step:',
              ],
              commands: removeWebhooks(inTheWay),
            },
          ]
        : [];

    return [...groupBy(orphans, ({ namespace }) => namespace)].map(([namespace, servers]) => ({
      severity: servers.some(({ deleting }) => deleting) ? 'error' : 'warning',
      object: `Namespace/${namespace}`,
      cause:
        `No controller is available to release Agones's finalizer from ${counted(servers.length, 'GameServer')} ` +
        `(${someOf(names(servers), 3)}), so deleting them, or their namespace, cannot finish.`,
      steps: [
        say(
          down
            ? `Best: restore the controller, Deployment ${down.namespace}/${down.name}, and stop here.`
            : 'Best: restore the controller by installing Agones again, and stop here.',
        ),
        ...clearTheWay,
        {
          text: [
            "Otherwise release them yourself. This works while Agones's webhook is dead, and deletes nothing new:",
          ],
          commands: [releaseFinalizers(namespace, down !== undefined)],
        },
      ],
    }));
  },
};
