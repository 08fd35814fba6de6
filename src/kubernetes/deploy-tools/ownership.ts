// Which deploy tool an object belongs to, as its labels, annotations and managedFields say.
import { LAST_APPLIED, overrideIn, stringAt, type Metadata, type Override } from '../client/metadata.js';
import { ALLOW_DELETION } from '../../names.js';
import { clip } from '../../output/text.js';

export interface HelmRelease {
  name: string;
  namespace: string;
  /** The Flux HelmRelease that manages the release. By default, Helm's Secrets are in that object's namespace. */
  flux?: GitOpsOwner;
}

export interface GitOpsOwner {
  kind: 'Flux HelmRelease' | 'Flux Kustomization' | 'Argo CD Application';
  name: string;
}

/** The fields that most parsed objects share. */
export interface ObjectInfo {
  name: string;
  /** Empty for a cluster-scoped object. */
  namespace: string;
  uid?: string;
  resourceVersion?: string;
  deleting: boolean;
  /** The annotation `agones-guard/allow-deletion`. */
  override: Override;
  release?: HelmRelease;
  owner?: GitOpsOwner;
}

export type Deployer = Pick<ObjectInfo, 'release' | 'owner'>;

export function infoOf(metadata: Metadata): ObjectInfo {
  const owner = ownerOf(metadata);
  return {
    name: metadata.name,
    namespace: metadata.namespace ?? '',
    uid: metadata.uid,
    resourceVersion: metadata.resourceVersion,
    deleting: Boolean(metadata.deletionTimestamp),
    override: overrideIn(metadata, ALLOW_DELETION),
    release: releaseOf(metadata, owner),
    owner,
  };
}

/** Only these annotations show a release: Agones's plain YAML is labelled `heritage: Helm` too. */
function releaseOf({ annotations }: Metadata, owner?: GitOpsOwner): HelmRelease | undefined {
  const release = releaseNamed(
    stringAt(annotations, 'meta.helm.sh/release-name'),
    stringAt(annotations, 'meta.helm.sh/release-namespace'),
  );
  return release && owner?.kind === 'Flux HelmRelease' ? { ...release, flux: owner } : release;
}

/** The annotations that assign an object to a release. With no release their values are null, which removes them. */
export const marksOf = (release?: HelmRelease): Record<string, string | null> => ({
  'meta.helm.sh/release-name': release?.name ?? null,
  'meta.helm.sh/release-namespace': release?.namespace ?? null,
});

/** Whether Helm accepts the text as a name. Other text did not come from Helm, and could pass for a flag. */
export const isName = (text?: string): text is string => /^[a-z0-9][a-z0-9.-]{0,62}$/.test(text ?? '');

export const releaseNamed = (name?: string, namespace?: string): HelmRelease | undefined =>
  isName(name) && isName(namespace) ? { name, namespace } : undefined;

const FLUX_OWNERS = [
  ['Flux HelmRelease', 'helm.toolkit.fluxcd.io'],
  ['Flux Kustomization', 'kustomize.toolkit.fluxcd.io'],
] as const;

export function ownerOf({ labels, annotations, managedFields }: Metadata): GitOpsOwner | undefined {
  for (const [kind, group] of FLUX_OWNERS) {
    const name = stringAt(labels, `${group}/name`);
    const namespace = name && stringAt(labels, `${group}/namespace`);
    if (name) return { kind, name: namespace ? `${namespace}/${name}` : name };
  }
  // Argo CD 2 tracks by the instance label, which many charts set too. Its field manager tells them apart.
  const appliedByArgo = managedFields?.some(({ manager }) => manager?.startsWith('argocd'));
  const application = applicationOf({ labels, annotations }, appliedByArgo);
  return application ? { kind: 'Argo CD Application', name: application } : undefined;
}

/** The Application that Argo CD would count the object as a part of. */
export const applicationOf = (
  { labels, annotations }: Pick<Metadata, 'labels' | 'annotations'>,
  trustsInstanceLabel = false,
): string | undefined =>
  stringAt(annotations, 'argocd.argoproj.io/tracking-id')?.split(':', 1)[0] ??
  stringAt(labels, 'argocd.argoproj.io/instance') ??
  (trustsInstanceLabel ? stringAt(labels, 'app.kubernetes.io/instance') : undefined);

/** Whether the object was written by `kubectl apply`, or by any tool that uses server-side apply. */
export const isApplied = ({ annotations, managedFields }: Metadata): boolean =>
  stringAt(annotations, LAST_APPLIED) !== undefined ||
  (managedFields?.some(({ operation }) => operation === 'Apply') ?? false);

/** The owner that would recreate the object if it were deleted, as "Kind name". */
export function operatorOf({ ownerReferences }: Metadata, ...ignoredKinds: string[]): string | undefined {
  const owner = ownerReferences?.find(({ kind }) => kind !== 'Namespace' && !ignoredKinds.includes(kind));
  return owner && clip(`${owner.kind} ${owner.name}`, 127);
}

export const describeOwner = ({ kind, name }: GitOpsOwner): string => `${kind} ${clip(name, 127)}`;
