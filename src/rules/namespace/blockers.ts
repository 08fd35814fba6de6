// What keeps a namespace from being deleted.
import type { Dependents } from '../../agones/install/dependents.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { isUnread } from '../../kubernetes/client/unread.js';
import { counted, listed } from '../../output/text.js';

export interface Blocker {
  kind: 'webhook configuration' | 'APIService' | 'CRD' | 'GameServer';
  count: number;
  /** Sorted. Of GameServers, only the first page. */
  names: string[];
}

/** Whether every listed GameServer is being deleted, and a controller may be there to remove their finalizers. */
export const listedServersAreLeaving = ({ servers, install }: Dependents): boolean =>
  !install.noController &&
  !install.isOnlyInstall &&
  !isUnread(servers) &&
  servers.items.every(({ deleting }) => deleting);

export const describeBlockers = (blockers: Blocker[]): string =>
  listed(blockers.map(({ count, kind }) => counted(count, kind)));

export function blockersIn(dependents: Dependents): Blocker[] {
  const { install, servers } = dependents;
  const of = (kind: Blocker['kind'], objects: { name: string }[]): Blocker => ({
    kind,
    count: objects.length,
    names: namesOf(objects),
  });
  const blockers = [
    of('webhook configuration', install.webhooks),
    of('APIService', install.apiServices),
    of('CRD', install.isOnlyInstall ? install.all.crds.filter(({ deleting }) => !deleting) : install.crds),
  ];
  if (!isUnread(servers) && !(servers.complete && listedServersAreLeaving(dependents))) {
    const names = servers.items.map(({ namespace, name }) =>
      install.isOnlyInstall ? `${namespace}/${name}` : name,
    );
    blockers.push({ kind: 'GameServer', count: servers.total, names: names.sort() });
  }
  return blockers.filter(({ count }) => count > 0);
}
