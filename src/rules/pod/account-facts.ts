// Finds the matches whose pods run as an account, and the Fleets that would start more.
import { autoscalers, namesFleet, type Autoscaler } from '../../agones/autoscalers.js';
import { isController, noController } from '../../agones/install/controller.js';
import { fleets, playedFleets, type Fleet } from '../../agones/fleets.js';
import { gamePods, runs } from '../../agones/servers/game-pods.js';
import type { GameServer } from '../../agones/servers/game-servers.js';
import { readMatches } from '../../agones/servers/matches.js';
import { controllers } from '../../agones/install/parts.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import type { CachedReader, Cluster, LiveReader } from '../../kubernetes/client/reader.js';
import { attempt, isUnread, seenIn, type Read } from '../../kubernetes/client/unread.js';
import type { Deadline } from '../../deadline.js';
import type { ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import type { Target } from '../../plan/kubectl/target.js';
import type { Deployment } from '../../kubernetes/kinds/deployments.js';
import { namespaces, type Namespace } from '../../kubernetes/kinds/namespaces.js';
import { unique } from '../../output/text.js';
import { withOverride, type WithOverride } from '../override.js';
import type { Verdict } from '../rule.js';

export interface AccountDeletion {
  kind: 'ServiceAccount' | 'RoleBinding';
  object: WithOverride<ObjectInfo>;
  target: Target;
  user: string;
  /** The role that a binding gives. */
  role?: string;
  /** The ServiceAccount itself, or those of its namespace that a binding names. */
  accounts: string[] | 'all';
  /** The verdict, where the request alone shows that it passes. */
  passes?: Verdict;
}

/** What has to be drained. This only shapes the steps. */
export interface Users {
  /** Those whose template names it now. A match of another Fleet is left over from an earlier template. */
  fleets: Read<Fleet[]>;
  /** The matches' GameServerSets that no Fleet would scale down. */
  loneSets: string[];
  autoscalers: Read<Autoscaler[]>;
  noController: boolean;
}

export interface AccountFacts {
  matches: Read<GameServer[]>;
  namespace?: Read<WithOverride<Namespace>>;
  byController?: Read<boolean>;
  users: Users;
}

const NONE: AccountFacts = {
  matches: [],
  users: { fleets: [], loneSets: [], autoscalers: [], noController: false },
};
const DEFAULT_SDK = 'agones-sdk';

/** Agones's chart gives the SDK's account and its role one name, and tells the controller. */
const sdkNames = (installs: Deployment[]): string[] =>
  installs.length > 0 ? installs.map(({ env }) => env.SDK_SERVICE_ACCOUNT ?? DEFAULT_SDK) : [DEFAULT_SDK];

const covers = ({ accounts }: AccountDeletion, account: string): boolean =>
  accounts === 'all' || accounts.includes(account);

/** With no controller to tell, a role that is named after an account of the binding is taken for the SDK's. */
const concernsSdk = ({ role, accounts }: AccountDeletion, installs: Deployment[]): boolean =>
  role === undefined ||
  [DEFAULT_SDK, ...(installs.length > 0 || accounts === 'all' ? sdkNames(installs) : accounts)].includes(
    role,
  );

const isUsedBy = (
  deletion: AccountDeletion,
  { namespace, podAccount }: Fleet,
  installs: Deployment[],
): boolean =>
  namespace === deletion.object.namespace &&
  (podAccount ? [podAccount] : sdkNames(installs)).some((account) => covers(deletion, account));

export async function gatherAccount(
  deletion: AccountDeletion,
  cluster: Cluster,
  deadline: Deadline,
): Promise<AccountFacts> {
  const { object, user, passes, accounts } = deletion;
  const { cached, live } = cluster;
  if (passes || accounts.length === 0) return NONE;
  const installs = await attempt(cached.all(controllers, deadline));
  if (!concernsSdk(deletion, seenIn(installs)))
    return isUnread(installs) ? { ...NONE, matches: installs } : NONE;

  const [matches, namespace] = await Promise.all([
    attempt(readMatchesAs(deletion, live, deadline)),
    attempt(live.get(withOverride(namespaces), deadline, object.namespace)),
  ]);
  if (isUnread(matches) || matches.length === 0) return { ...NONE, matches, namespace };

  const [byController, allFleets, scalers] = await Promise.all([
    attempt(isController(user, cluster, deadline)),
    attempt(cached.all(fleets, deadline)),
    attempt(cached.all(autoscalers, deadline)),
  ]);
  const using = seenIn(allFleets).filter((fleet) => isUsedBy(deletion, fleet, seenIn(installs)));
  const here = new Set(namesOf(seenIn(allFleets).filter((fleet) => fleet.namespace === object.namespace)));
  const inNoFleet = matches.filter(({ fleet }) => !fleet || !(isUnread(allFleets) || here.has(fleet)));
  const scaling = seenIn(scalers).filter(
    (each) => each.namespace === object.namespace && using.some(({ name }) => namesFleet(each, name)),
  );
  const users = {
    fleets: isUnread(allFleets) ? allFleets : using,
    loneSets: unique(inNoFleet.flatMap(({ set }) => set ?? [])),
    autoscalers: isUnread(scalers) ? scalers : scaling,
    noController: noController(installs),
  };
  return { matches, namespace, byController, users };
}

/** Past this many matches, a set's oldest and newest pods speak for it. They differ only if the SDK's account was renamed. */
const READ_EACH = 100;

async function readMatchesAs(
  deletion: AccountDeletion,
  live: LiveReader,
  deadline: Deadline,
): Promise<GameServer[]> {
  const matches = await readMatches(live, deadline, deletion.object.namespace);
  const groups = new Map<string, GameServer[]>();
  for (const match of matches) {
    const key = match.set && matches.length > READ_EACH ? match.set : `/${match.name}`;
    const group = groups.get(key) ?? [];
    group.push(match);
    groups.set(key, group);
  }
  const isFirstCovered = async (group: GameServer[]): Promise<boolean> => {
    for (const match of group) {
      const pod = await live.get(gamePods, deadline, match.name, match.namespace);
      if (pod && runs(pod, match)) return covers(deletion, pod.account);
    }
    return false;
  };
  const ifCovered = async (group: GameServer[]): Promise<GameServer[]> => {
    group.sort((a, b) => a.createdAt - b.createdAt);
    const covered =
      (await isFirstCovered(group)) || (group.length > 1 && (await isFirstCovered(group.toReversed())));
    return covered ? group : [];
  };
  return (await Promise.all([...groups.values()].map(ifCovered))).flat();
}

export function accountAtStake(deletion: AccountDeletion, cached: CachedReader): Target | undefined {
  if (deletion.passes || deletion.object.override.set) return undefined;
  const installs = cached.cache(controllers)?.all() ?? [];
  if (!concernsSdk(deletion, installs) || installs.some(({ account }) => account === deletion.user))
    return undefined;
  const seemsPlayed = playedFleets(cached)?.some((fleet) => isUsedBy(deletion, fleet, installs));
  return seemsPlayed ? deletion.target : undefined;
}
