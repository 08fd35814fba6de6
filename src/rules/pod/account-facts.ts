// Finds the matches whose pods run as an account, and the Fleets that would start more.
import { autoscalers, namesFleet, type Autoscaler } from '../../agones/autoscalers.js';
import { drainsOnDelete } from '../../agones/drain-on-delete.js';
import { fleets, releasedSets, type Fleet } from '../../agones/fleets.js';
import { noController } from '../../agones/install/controller.js';
import { controllers } from '../../agones/install/parts.js';
import type { GameServer } from '../../agones/servers/game-servers.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { attempt, isUnread, type Read } from '../../kubernetes/client/unread.js';
import type { ObjectInfo } from '../../kubernetes/deploy-tools/ownership.js';
import type { Deployment } from '../../kubernetes/kinds/deployments.js';
import { halfway } from '../../deadline.js';
import { unique } from '../../output/text.js';
import type { Target } from '../../plan/kubectl/target.js';
import type { Context } from '../rule.js';
import { readWaiver, type Waiver } from '../waiver.js';
import type { MatchAccounts } from './match-accounts.js';

export interface AccountDeletion {
  kind: 'ServiceAccount' | 'RoleBinding';
  object: ObjectInfo;
  target: Target;
  user: string;
  /** The role that a binding gives. */
  role?: string;
  /** The ServiceAccount itself, or those of its namespace that a binding names. */
  accounts: string[] | 'all';
}

/** What has to be drained. This only shapes the steps. */
export interface Users {
  /** Those whose template names it now. A match of another Fleet is left over from an earlier template. */
  fleets: Fleet[];
  /** The matches' GameServerSets that nothing scales down. */
  loneSets: string[];
  autoscalers: Autoscaler[];
  drainsOnDelete: boolean;
  noController: boolean;
}

export interface AccountFacts {
  matches: Read<GameServer[]>;
  waiver: Waiver;
  users: Read<Users>;
}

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

/** Undefined where no match depends on it. */
export async function gatherAccount(
  deletion: AccountDeletion,
  accounts: MatchAccounts,
  context: Context,
): Promise<AccountFacts | undefined> {
  const { object, user } = deletion;
  const { cluster, deadline } = context;
  const { cached, live } = cluster;
  if (deletion.accounts.length === 0) return undefined;
  const installs = await cached.all(controllers, deadline);
  if (!concernsSdk(deletion, installs)) return undefined;

  const [matches, waiver] = await Promise.all([
    attempt(accounts.runningAs((account) => covers(deletion, account), object.namespace, live, deadline)),
    readWaiver(user, object.namespace, context),
  ]);
  if (!isUnread(matches) && matches.length === 0) return undefined;

  const users = isUnread(matches) ? matches : await attempt(readUsers(deletion, matches, context));
  return { matches, waiver, users };
}

async function readUsers(
  deletion: AccountDeletion,
  matches: GameServer[],
  { cluster: { cached, live }, deadline }: Context,
): Promise<Users> {
  const here = <T extends ObjectInfo>(all: T[]): T[] =>
    all.filter(({ namespace, deleting }) => namespace === deletion.object.namespace && !deleting);
  const [installs, allFleets, released, scalers] = await Promise.all([
    cached.all(controllers, deadline),
    cached.all(fleets, deadline).then(here),
    cached.all(releasedSets, deadline).then(here).then(namesOf),
    cached.all(autoscalers, deadline).then(here),
  ]);
  const using = allFleets.filter((fleet) => isUsedBy(deletion, fleet, installs));
  const inNoFleet = matches.filter(({ fleet }) => !allFleets.some(({ name }) => name === fleet));
  return {
    fleets: using,
    loneSets: unique(inNoFleet.flatMap(({ set }) => set ?? [])).filter((set) => !released.includes(set)),
    autoscalers: scalers.filter((each) => using.some(({ name }) => namesFleet(each, name))),
    drainsOnDelete: await drainsOnDelete(using, live, halfway(deadline)),
    noController: noController(installs),
  };
}
