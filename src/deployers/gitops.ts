// Whether Flux or Argo CD would put back what it owns.
import { unlessForbidden, type Resource } from '../cluster/call.js';
import type { RawObject } from '../cluster/kind.js';
import type { LiveReader } from '../cluster/reader.js';
import type { Deadline } from '../deadline.js';
import type { GitOpsOwner } from './ownership.js';

interface RawOwner extends RawObject {
  spec?: { suspend?: boolean; syncPolicy?: { automated?: { enabled?: boolean } | null } };
}

const OWNERS: Record<GitOpsOwner['kind'], Resource> = {
  'Flux HelmRelease': { group: 'helm.toolkit.fluxcd.io', version: 'v2', plural: 'helmreleases' },
  'Flux Kustomization': { group: 'kustomize.toolkit.fluxcd.io', version: 'v1', plural: 'kustomizations' },
  'Argo CD Application': { group: 'argoproj.io', version: 'v1alpha1', plural: 'applications' },
};

/** Flux's is `namespace/name`. Argo CD's is `name`, or `namespace_name` outside its own namespace. */
export async function readOwner<T>(
  { kind, name }: GitOpsOwner,
  live: LiveReader,
  deadline: Deadline,
  parse: (raw: RawObject) => T,
): Promise<T[]> {
  const [own = '', namespace] = name.split(/[/_]/).reverse();
  if (!/^[a-z0-9.-]+$/.test(own)) return [];
  const type = { resource: OWNERS[kind], selectors: { fieldSelector: `metadata.name=${own}` }, parse };
  return (await unlessForbidden(live.all(type, deadline, namespace))) ?? [];
}

/** False too if it cannot be seen, since it may run in another cluster. */
export async function isSuspended(
  owner: GitOpsOwner,
  live: LiveReader,
  deadline: Deadline,
): Promise<boolean> {
  const found = await readOwner(owner, live, deadline, ({ spec }: RawOwner) => {
    const automated = spec?.syncPolicy?.automated;
    return owner.kind === 'Argo CD Application'
      ? !automated || automated.enabled === false
      : spec?.suspend === true;
  });
  return found.length > 0 && found.every(Boolean);
}
