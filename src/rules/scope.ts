// Whether a namespace is guarded. The guard asks this itself before it writes, and for the namespaces of a Node's
// matches, since the API server has not applied the webhook's namespaceSelector to those.
import { ApiError } from '../kubernetes/client/call.js';
import type { LiveReader } from '../kubernetes/client/reader.js';
import type { Deadline } from '../deadline.js';
import { namespaces } from '../kubernetes/kinds/namespaces.js';
import { GUARD } from '../names.js';
import { guardConfigurations, selects } from '../kubernetes/guard/configuration.js';

export interface Scope {
  /** The webhook's `namespaceSelector` takes the namespace. */
  selected: boolean;
  hasOverride: boolean;
}

export async function readScope(
  webhookName: string,
  name: string,
  live: LiveReader,
  deadline: Deadline,
): Promise<Scope> {
  const [namespace, configuration] = await Promise.all([
    live.get(namespaces, deadline, name),
    live.get(guardConfigurations, deadline, GUARD),
  ]);
  const webhook = configuration?.webhooks.find((each) => each.name === webhookName);
  if (!webhook) {
    const call = { verb: 'get', resource: guardConfigurations.resource } as const;
    throw new ApiError(call, 'error', `none that is named ${GUARD} has the webhook ${webhookName}`);
  }
  if (!namespace) return { selected: false, hasOverride: false };
  return {
    selected: selects(webhook.namespaceSelector, namespace.labels),
    hasOverride: namespace.override.set,
  };
}
