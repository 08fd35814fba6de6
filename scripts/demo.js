// Shows dry-run mode, the denials, a node's drain and a teardown through real kubectl and Helm, and then follows the steps.
import { startSandbox, stepsIn } from '../test/sandbox/index.js';
import { eventually } from '../test/sandbox/processes.js';
import { fleetPath } from '../test/support/cluster.js';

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

async function playersLeave(match) {
  console.log(`(The match is still ${(await api.get(match)).status.state}. Its players leave now.)`);
  await agones.endMatch(match);
}

try {
  await agones.install({ helm: 'helm' });
  await agones.addNodes(1);
  await agones.addFleet('games', 'arena', { buffer: {} });
  let match = await agones.allocate('games', 'arena');
  const scale = 'kubectl scale fleet arena --namespace games --replicas=5';

  say('In dry-run mode the client sees nothing, and the guard logs what it would have done.');
  await guard.install({ helm: 'helm', args: ['--mode=dry-run'] });
  await show(scale);
  const { rule, decision, user, object, reason } = await guard.logged({ decision: 'would-deny' });
  console.log(`guard log (some fields): ${JSON.stringify({ rule, decision, user, object, reason })}`);
  await agones.untilSettled('games', 'arena');

  say('In enforce mode, mistake 1: scaling a Fleet that an autoscaler owns.');
  await guard.restart();
  await show(scale, { denied: true });

  say('Mistake 2: uninstalling Agones during a match. Its first step puts the release back.');
  await show(stepsIn(await show('helm uninstall agones --namespace agones-system', { denied: true }))[0]);

  say('Draining the node that the Fleet runs on. Its idle servers move, and the drain waits for the match.');
  await agones.addNodes(2);
  const podsLeft = () => api.list('/api/v1/pods?fieldSelector=spec.nodeName=node-1');
  await Promise.all([
    show('kubectl drain node-1 --ignore-daemonsets --delete-emptydir-data'),
    eventually('only the match is left', async () => (await podsLeft()).length === 1).then(() =>
      playersLeave(match),
    ),
  ]);
  match = await agones.allocate('games', 'arena');

  say('Retiring another Fleet with teardown, which waits for its players.');
  await agones.addFleet('games', 'lobby', { buffer: {} });
  const last = await agones.allocate('games', 'lobby');
  const isDrained = async () => (await api.get(fleetPath('games', 'lobby'))).status.replicas === 1;
  await Promise.all([
    show('agones-guard teardown games --fleet lobby --yes'),
    eventually('only the match is left', isDrained).then(() => agones.endMatch(last)),
  ]);

  say("Mistake 3: deleting Agones's namespace during a match.");
  const denial = await show('kubectl delete namespace agones-system', { denied: true });

  say('Following those steps.');
  for (const command of stepsIn(denial)) {
    if (command.startsWith('kubectl wait fleets')) await playersLeave(match);
    await show(command);
  }
  await eventually('the namespace is gone', async () => !(await api.get('/api/v1/namespaces/agones-system')));
  say('Agones is gone, no match was cut short, and nothing is stuck.');
} finally {
  await stop();
}
