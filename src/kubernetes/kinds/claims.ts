// PersistentVolumeClaims, and the pods that write to them.
import { posix } from 'node:path';
import type { V1PodSpec, V1VolumeMount } from '@kubernetes/client-node';
import type { Kind, RawObject } from '../client/kind.js';
import { RESOURCES } from '../client/resources.js';
import { infoOf, type ObjectInfo } from '../deploy-tools/ownership.js';

export interface Claim extends ObjectInfo {
  /** Only one node at a time can write to the claim. */
  isSingleNode: boolean;
}

export function parseClaim({ metadata, spec }: RawObject & { spec?: { accessModes?: string[] } }): Claim {
  const modes = spec?.accessModes ?? [];
  const isSingleNode =
    !modes.includes('ReadWriteMany') && modes.some((mode) => mode.startsWith('ReadWriteOnce'));
  return { ...infoOf(metadata), isSingleNode };
}

export const claims: Kind<Claim> = { resource: RESOURCES.claims, parse: parseClaim };

/** A folder of a claim that a pod writes to. */
export interface Mount {
  claim: string;
  /** Undefined if the folder is known only once the pod runs, as when it is named after the pod. */
  folder?: string;
}

export type PodVolumes = Partial<Pick<V1PodSpec, 'volumes' | 'containers' | 'initContainers'>>;

export function writableMounts({ volumes, containers, initContainers }: PodVolumes = {}): Mount[] {
  const claimOfVolume = new Map<string, string>();
  for (const { name, persistentVolumeClaim: source } of volumes ?? [])
    if (source && !source.readOnly) claimOfVolume.set(name, source.claimName);
  if (claimOfVolume.size === 0) return [];

  return [...(initContainers ?? []), ...(containers ?? [])].flatMap(
    ({ volumeMounts, volumeDevices, env }) => {
      const variables = new Map(env?.map(({ name, value }) => [name, value]));
      return [...(volumeMounts ?? []), ...(volumeDevices ?? [])].flatMap((mount: Partial<V1VolumeMount>) => {
        const claim = claimOfVolume.get(mount.name ?? '');
        return claim && !mount.readOnly ? { claim, folder: folderOf(mount, variables) } : [];
      });
    },
  );
}

/** Linux allows no longer name for a file. The limit also keeps a hostile template from filling the heap. */
const MAX_NAME = 255;

function folderOf(
  { subPath = '', subPathExpr = '' }: Partial<V1VolumeMount>,
  variables: Map<string, string | undefined>,
): string | undefined {
  const expanded = subPathExpr.replace(
    /\$\((\w+)\)/g,
    (reference, name: string) => variables.get(name)?.slice(0, MAX_NAME) ?? reference,
  );
  return expanded.includes('$(') ? undefined : posix.resolve('/', expanded || subPath).slice(0, MAX_NAME);
}
