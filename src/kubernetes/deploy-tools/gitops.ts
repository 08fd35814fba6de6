// Whether Flux or Argo CD would put back what it owns.
import type { Resource } from '../client/call.js';
import type { RawObject } from '../client/kind.js';
import type { LiveReader } from '../client/reader.js';
import { ifPermitted, isUnread, type Read } from '../client/unread.js';
import type { Deadline } from '../../deadline.js';
import { applications } from './argo-cd.js';
import { describeOwner, ownerOf, type GitOpsOwner } from './ownership.js';

interface RawOwner extends RawObject {
  spec?: { suspend?: boolean; syncPolicy?: { automated?: { enabled?: boolean } | null } };
}

const OWNERS: Record<GitOpsOwner['kind'], Resource> = {
  'Flux HelmRelease': { group: 'helm.toolkit.fluxcd.io', version: 'v2', plural: 'helmreleases' },
  'Flux Kustomization': { group: 'kustomize.toolkit.fluxcd.io', version: 'v1', plural: 'kustomizations' },
  'Argo CD Application': applications.resource,
};

/** Splits an owner's name: `namespace/name` for Flux, and `name` or `namespace_name` for Argo CD. */
export function placeOf(owner: GitOpsOwner): { name: string; namespace?: string } {
  const [name = '', namespace] = owner.name.split(/[/_]/).reverse();
  return { name, namespace };
}

export async function readOwner<T>(
  owner: GitOpsOwner,
  live: LiveReader,
  deadline: Deadline,
  parse: (raw: RawObject) => T,
): Promise<Read<T[]>> {
  const { name, namespace } = placeOf(owner);
  if (!/^[a-z0-9.-]+$/.test(name)) return [];
  const type = { resource: OWNERS[owner.kind], selectors: { fieldSelector: `metadata.name=${name}` }, parse };
  return ifPermitted(live.all(type, deadline, namespace));
}

/** Says why the owner may recreate what is removed. Undefined if the owner and all its parents are suspended. */
export async function whyActive(
  owner: GitOpsOwner,
  live: LiveReader,
  deadline: Deadline,
  children: string[] = [],
): Promise<string | undefined> {
  const who = describeOwner(owner);
  // Stop at a cycle, which is normal: Flux's root Kustomization applies itself.
  if (children.includes(who)) return undefined;
  const active = `${who} would ${children[0] ? `resume ${children[0]}, and so ` : ''}put everything back`;
  const found = await readOwner(owner, live, deadline, (raw: RawOwner) => raw);
  if (isUnread(found)) return `${active}, unless it is suspended (${found.message})`;
  // An owner that is not found may run in another cluster, so it counts as active.
  if (found.length === 0 || !found.every((each) => isSuspended(owner, each))) return active;
  for (const { metadata } of found) {
    const appSet = metadata.ownerReferences?.find(({ kind }) => kind === 'ApplicationSet');
    if (appSet) return `ApplicationSet ${appSet.name} would resume ${who}, and so put everything back`;
    const parent = ownerOf(metadata);
    const reason = parent && (await whyActive(parent, live, deadline, [who, ...children]));
    if (reason) return reason;
  }
  return undefined;
}

function isSuspended({ kind }: GitOpsOwner, { spec }: RawOwner): boolean {
  const automated = spec?.syncPolicy?.automated;
  return kind === 'Argo CD Application' ? !automated || automated.enabled === false : spec?.suspend === true;
}
