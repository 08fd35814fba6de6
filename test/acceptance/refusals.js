// Why the acceptance run will not start. All of it is decided before anything is changed.
import { statSync } from 'node:fs';
import path from 'node:path';
import { parseArgs } from 'node:util';
import { NAMESPACE } from './games.js';

const USAGE = 'Usage: npm run test:cluster -- --kubeconfig <file> --game-image <image>';

export function readArguments(args, folder) {
  const options = { kubeconfig: { type: 'string' }, 'game-image': { type: 'string' } };
  const { values } = parseArgs({ args, options });
  // kubectl takes an empty --kubeconfig to mean the default one.
  if (!values.kubeconfig)
    throw new Error(
      `Name a scratch cluster with --kubeconfig. This run drains a node, so it takes no default.\n${USAGE}`,
    );
  if (!values['game-image'])
    throw new Error(
      `Name a game server's image with --game-image. It must call the SDK's Ready().\n${USAGE}`,
    );
  const kubeconfig = path.resolve(folder, values.kubeconfig);
  if (!statSync(kubeconfig).isFile()) throw new Error(`${kubeconfig} is not a file.`);
  return { kubeconfig, image: values['game-image'] };
}

const takesPods = ({ spec, status }) =>
  !spec.unschedulable &&
  !spec.taints?.some(({ effect }) => effect !== 'PreferNoSchedule') &&
  status.conditions.some(({ type, status }) => type === 'Ready' && status === 'True');

/** Throws unless this is a scratch cluster with Agones and the guard. Gives the namespace that Agones is in. */
export async function checkCluster(api) {
  const games = [];
  for (const plural of ['fleets', 'gameserversets', 'gameservers']) {
    const list = await api.get(`/apis/agones.dev/v1/${plural}?limit=1`);
    if (!list) throw new Error('Agones is not installed in this cluster.');
    games.push(...list.items);
  }
  if (games.length > 0) {
    const { kind, metadata } = games[0];
    throw new Error(
      `This cluster already has games, such as ${kind} ${metadata.namespace}/${metadata.name}. Use a scratch cluster.`,
    );
  }
  if (await api.get(`/api/v1/namespaces/${NAMESPACE}`))
    throw new Error(
      `The namespace ${NAMESPACE} already exists. This run would delete it, so remove it first.`,
    );

  const controllers = await api.list(
    '/apis/apps/v1/deployments?fieldSelector=metadata.name=agones-controller',
  );
  const controller = controllers.find(({ status }) => status.availableReplicas > 0);
  if (!controller) throw new Error('Agones has no available controller in this cluster.');
  if (!(await api.get('/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/agones-guard')))
    throw new Error('agones-guard is not installed in this cluster.');
  if ((await api.list('/api/v1/nodes')).filter(takesPods).length < 2)
    throw new Error('A drain needs two nodes that are Ready, and neither cordoned nor tainted.');
  return controller.metadata.namespace;
}
