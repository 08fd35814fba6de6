// A cluster to play with. It stays up until Ctrl-C.
import path from 'node:path';
import { startSandbox } from '../test/sandbox/index.js';

const { plane, agones, guard, stop } = await startSandbox();
await agones.install();
await agones.addNodes(2);
await agones.addFleet('games', 'arena', { buffer: {} });
await guard.install({ helm: 'helm', args: process.argv.slice(2) });

console.log(`A real control plane is up on loopback, with the guard and a stand-in for Agones.
In another terminal:

  export KUBECONFIG=${plane.kubeconfig} PATH=${path.join(plane.folder, 'bin')}:$PATH
  kubectl scale fleet arena --namespace games --replicas=5
  kubectl delete namespace agones-system
  kubectl drain node-1 --delete-emptydir-data
  agones-guard doctor

The guard's log follows. Ctrl-C ends everything.`);
guard.replicas[0].reader.on('line', console.log);

await new Promise((resolve) => process.once('SIGINT', resolve).once('SIGTERM', resolve));
await stop();
