// The install of Agones as `doctor` finds it, from whichever of its parts are left.
import {
  crdMetadata,
  isAgonesDomain,
  renderingOf,
  type Crd,
  type WebhookConfiguration,
} from '../agones/parts.js';
import type { ObjectInfo } from '../deployers/ownership.js';
import type { Deployment } from '../kubernetes/deployments.js';
import { namespaces } from '../kubernetes/namespaces.js';
import { apiServices, type ApiService } from '../kubernetes/services.js';
import type { DoctorRun } from './diagnosis.js';

export interface FoundInstall extends Pick<ObjectInfo, 'release' | 'owner'> {
  namespace?: string;
  version?: string;
  controller?: Deployment;
  webhooks: WebhookConfiguration[];
  allocation?: ApiService;
  crds: Crd[];
  /** Something other than its CRDs is there, in a namespace that is not going. */
  alive: boolean;
}

export const installOf = (run: DoctorRun): Promise<FoundInstall> =>
  run.once(installOf, '', async () => {
    const [installs, webhooks, aggregated, definitions] = await Promise.all([
      run.controllers(),
      run.agonesWebhooks(),
      run.all(apiServices),
      run.all(crdMetadata),
    ]);
    const controller = installs.find(({ available }) => available) ?? installs[0];
    const allocation = aggregated.find(({ group }) => isAgonesDomain(group));
    const parts = [controller, ...webhooks, allocation, ...definitions].filter((part) => part !== undefined);
    const home =
      controller?.namespace ?? webhooks[0]?.services[0]?.namespace ?? allocation?.service.namespace;
    const release = parts.find((part) => part.release)?.release;
    const rendering =
      (controller && renderingOf(controller)) ??
      [...webhooks, ...definitions].find((part) => part.rendering)?.rendering;
    return {
      namespace: home ?? release?.namespace,
      release,
      owner: parts.find((part) => part.owner)?.owner,
      version: rendering?.version,
      controller,
      webhooks,
      allocation,
      crds: definitions,
      alive: home !== undefined && (await run.get(namespaces, home))?.deleting === false,
    };
  });
