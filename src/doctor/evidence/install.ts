// The install of Agones that `doctor` looks at, found from whichever of its parts are left.
import { installationIn, partsOf, type Installation } from '../../agones/install/installation.js';
import { crdMetadata, isAgonesDomain } from '../../agones/install/parts.js';
import type { Resource } from '../../kubernetes/client/call.js';
import { infoOf, isName, type Deployer, type ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import type { Deployment } from '../../kubernetes/kinds/deployments.js';
import { namespaces } from '../../kubernetes/kinds/namespaces.js';
import { apiServices } from '../../kubernetes/kinds/services.js';
import type { DoctorRun } from '../run.js';

/** Where Agones is installed twice, this picks the controller that is available. */
export const activeController = (controllers: Deployment[]): Deployment | undefined =>
  controllers.find(({ available }) => available) ?? controllers[0];

export async function installOf(run: DoctorRun): Promise<Installation> {
  const [controllers, webhooks, aggregated, crds] = await Promise.all([
    run.controllers(),
    run.agonesWebhooks(),
    run.all(apiServices),
    run.all(crdMetadata),
  ]);
  const service = webhooks[0]?.services[0] ?? aggregated.find(({ group }) => isAgonesDomain(group))?.service;
  const home = (activeController(controllers) ?? service)?.namespace ?? '';
  return installationIn(home, { controllers, webhooks, apiServices: aggregated, crds });
}

/** Agones's namespace, or undefined if only its CRDs are left. The name is checked, since a webhook may give any text. */
export const agonesNamespaceOf = ({ controller, webhooks, apiServices }: Installation): string | undefined =>
  [controller, webhooks[0]?.services[0], apiServices[0]?.service].map((part) => part?.namespace).find(isName);

/** Whether the namespace exists, and is not being deleted. */
export const isActive = async (run: DoctorRun, namespace?: string): Promise<boolean> =>
  namespace !== undefined && (await run.get(namespaces, namespace))?.deleting === false;

/** Reads only an object's metadata, so that a Secret's contents are never fetched. */
export const infoAt = (
  run: DoctorRun,
  resource: Resource,
  name: string,
  namespace?: string,
): Promise<ObjectInfo | undefined> =>
  run.get({ resource, metadataOnly: true, parse: ({ metadata }) => infoOf(metadata) }, name, namespace);

export function deployerOf(install: Installation): Deployer {
  const parts = [...partsOf(install), ...install.all.crds];
  return {
    release: parts.find((part) => part.release)?.release,
    owner: parts.find((part) => part.owner)?.owner,
  };
}
