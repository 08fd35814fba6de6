// PersistentVolumeClaims, and the pods that write to them.
import { posix } from 'node:path';
import type { V1Container, V1PodSpec, V1VolumeMount } from '@kubernetes/client-node';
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
  return (volumes ?? []).flatMap(({ name, persistentVolumeClaim: source }) => {
    if (!source || source.readOnly) return [];
    return [...(initContainers ?? []), ...(containers ?? [])].flatMap((container) =>
      [...(container.volumeMounts ?? []), ...(container.volumeDevices ?? [])]
        .filter((mount: Partial<V1VolumeMount>) => mount.name === name && !mount.readOnly)
        .map((mount) => ({ claim: source.claimName, folder: folderOf(mount, container) })),
    );
  });
}

function folderOf(
  { subPath, subPathExpr }: Partial<V1VolumeMount>,
  { env }: V1Container,
): string | undefined {
  const expanded = subPathExpr?.replace(
    /\$\((\w+)\)/g,
    (reference, variable) => env?.find(({ name }) => name === variable)?.value ?? reference,
  );
  return expanded?.includes('$(') ? undefined : posix.resolve('/', expanded || subPath || '');
}
