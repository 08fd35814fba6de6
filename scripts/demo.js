// Shows two denials, a deploy, a Fleet that is deleted during a match, a node's drain and the removal of Agones, through real kubectl and Helm.
import { startSandbox, stepsIn } from '../test/sandbox/index.js';
import { eventually } from '../test/sandbox/processes.js';

const say = (text) => console.log(`\n# ${text}`);

say('Starting a real etcd and kube-apiserver on loopback, with a stand-in for Agones.');
const { plane, api, agones, guard, stop } = await startSandbox();

async function show(command, { denied = false } = {}) {
  console.log(`$ ${command}`);
  const { code, stderr } = await plane.sh(command, { onOutput: (text) => process.stdout.write(text) });
  if (denied ? !stderr.includes('denied the request') : code !== 0)
    throw new Error(`unexpected result from: ${command}`);
  return stderr;
}

const inGames = (plural) => api.list(`/apis/agones.dev/v1/namespaces/games/${plural}`);

async function playersLeave(match) {
  console.log(`(The match is still ${(await api.get(match)).status.state}. Its players leave now.)`);
  await agones.endMatch(match);
}

try {
  await agones.install({ helm: 'helm' });
  await agones.addNodes(1);
  await agones.addFleet('games', 'arena', { buffer: {} });
  let match = await agones.allocate('games', 'arena');
  await agones.untilSettled('games', 'arena');
  await guard.install({ helm: 'helm' });

  say('The guard is installed with no settings. Mistake 1: deleting a namespace during a match.');
  await show('kubectl delete namespace games', { denied: true });

  say('Mistake 2: scaling a Fleet whose count an autoscaler owns.');
  await show('kubectl scale fleet arena --namespace games --replicas=5', { denied: true });

  say('Deploying a new build during the match, and waiting until players can get it.');
  const newImage = [
    { op: 'replace', path: '/spec/template/spec/template/spec/containers/0/image', value: 'game:2' },
  ];
  await show(`kubectl patch fleet arena --namespace games --type=json -p '${JSON.stringify(newImage)}'`);
  await show('agones-guard wait arena --namespace games');

  say('Deleting the Fleet during the match. The idle servers go, and the match runs to its end.');
  await show('kubectl delete fleetautoscaler arena-scaler --namespace games');
  await show('kubectl delete fleet arena --namespace games');
  await eventually('only the match is left', async () => (await inGames('gameservers')).length === 1);
  await show('kubectl get gameservers --namespace games');
  await playersLeave(match);
  for (const plural of ['gameservers', 'gameserversets'])
    await eventually(`its ${plural} have gone`, async () => (await inGames(plural)).length === 0);
  await show('kubectl get fleets,gameserversets,gameservers --namespace games');

  await agones.addFleet('games', 'arena', { buffer: {} });
  match = await agones.allocate('games', 'arena');
  say(
    'Draining the node that a new Fleet runs on. Its idle servers move, and the drain waits for the match.',
  );
  await agones.addNodes(2);
  const podsLeft = () => api.list('/api/v1/pods?fieldSelector=spec.nodeName=node-1');
  await Promise.all([
    show('kubectl drain node-1 --ignore-daemonsets --delete-emptydir-data'),
    eventually('only the match is left', async () => (await podsLeft()).length === 1).then(() =>
      playersLeave(match),
    ),
  ]);
  match = await agones.allocate('games', 'arena');

  say("Mistake 3: deleting Agones's namespace during a match.");
  const denial = await show('kubectl delete namespace agones-system', { denied: true });

  say('Following those steps.');
  for (const command of stepsIn(denial)) {
    if (command.startsWith('kubectl wait')) await playersLeave(match);
    await show(command);
  }
  await eventually('the namespace is gone', async () => !(await api.get('/api/v1/namespaces/agones-system')));
  say('Agones is gone, no match was cut short, and nothing is stuck.');
} finally {
  await stop();
}
