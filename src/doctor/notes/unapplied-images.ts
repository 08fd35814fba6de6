// Agones makes a GameServer's pod once, so applying a new image to a server outside any Fleet changes nothing.
import { groupBy } from '../../collections.js';
import { clip } from '../../output/text.js';
import { podsNamed } from '../evidence/containers.js';
import { loneServers } from '../evidence/fleet-servers.js';
import type { DoctorRun } from '../run.js';

export async function noteUnappliedImages(run: DoctorRun): Promise<void> {
  const servers = (await loneServers(run)).filter(({ leaving, isDev }) => !leaving && !isDev);
  for (const [namespace, own] of groupBy(servers, (server) => server.namespace)) {
    const wanted = new Map(own.map(({ name, containers }) => [name, containers]));
    for (const pod of await podsNamed(run, namespace, [...wanted.keys()]))
      for (const { name, image = '' } of wanted.get(pod.name) ?? []) {
        const running = pod.images.get(name);
        if (running && !isSameImage(image, running))
          run.note(
            `GameServer ${namespace}/${pod.name} names the image ${clip(image, 200)}, but its pod still runs ${clip(running, 200)}. ` +
              'Agones never updates a pod. Once nobody plays on it, delete the GameServer and create it again.',
            'unapplied-image',
          );
      }
  }
}

/** An admission controller may point a pod's image at a mirror, or add its digest. */
function isSameImage(wanted: string, running: string): boolean {
  const withoutRegistry = (image: string): string => image.slice(image.lastIndexOf('/') + 1);
  return `${withoutRegistry(running)}@`.startsWith(`${withoutRegistry(wanted)}@`);
}
