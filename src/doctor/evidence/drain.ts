// What holds up the drain of a node.
import { attempt, ifPermitted, isUnread } from '../../kubernetes/client/unread.js';
import { groupBy } from '../../collections.js';
import { fleets } from '../../agones/fleets.js';
import { whyItReturns, type GamePod } from '../../agones/servers/game-pods.js';
import { gameServers } from '../../agones/servers/game-servers.js';
import type { ListedServer } from '../../agones/servers/server-list.js';
import { namesOf } from '../../kubernetes/client/metadata.js';
import { selects } from '../../kubernetes/guard/configuration.js';
import { exhaustedBudgets, type Budget } from '../../kubernetes/kinds/budgets.js';
import { deployments } from '../../kubernetes/kinds/deployments.js';
import { isDrainTaint, tolerates, type Node } from '../../kubernetes/kinds/nodes.js';
import { pods } from '../../kubernetes/kinds/pods.js';
import { GUARD } from '../../names.js';
import { inNamespace, kubectl } from '../../output/command.js';
import { say, type Step } from '../../output/message.js';
import { clip, counted, someOf } from '../../output/text.js';
import { patchPaths, scale } from '../../plan/kubectl/commands.js';
import { one } from '../../plan/kubectl/target.js';
import { flatEach, type DoctorRun } from '../run.js';
import { isOlderThan, isReady, setServers, NORMAL_START_MS, type SetServers } from './fleet-servers.js';
import { guardOf, settingsOf } from './guard.js';

/** The namespaces in which the guard's `drain` rule enforces. */
export const drainRuleCovers = (run: DoctorRun): Promise<Set<string>> =>
  run.once(drainRuleCovers, '', async () => {
    const covered = (await settingsOf(run))?.drain === 'enforce' ? (await guardOf(run))?.covered : [];
    return new Set(namesOf(covered?.filter((each) => !each.override.set) ?? []));
  });

/** The Ready servers that report players. The list of all servers leaves that out, so each is read by name. */
export async function withPlayers(run: DoctorRun, servers: ListedServer[]): Promise<ListedServer[]> {
  const sets = await setServers(run);
  const cannotReport = new Set(
    sets.flatMap(({ set, servers: own }) => (set?.reportsPlayers === false ? own : [])),
  );
  const candidates = servers.filter((server) => isReady(server) && !cannotReport.has(server));
  return flatEach(candidates, async (server) =>
    (await run.get(gameServers, server.name, server.namespace))?.isBusy ? [server] : [],
  );
}

export interface Obstacle {
  cause: string;
  steps: Step[];
  /** The servers that it is about. */
  servers?: ListedServer[];
}

/** Servers whose replacements could land on the same node. `podOf` gives the pods that have been read. */
export async function serversThatWouldReturn(
  run: DoctorRun,
  node: Node,
  podOf: Map<string | undefined, GamePod>,
): Promise<Obstacle[]> {
  const found = (await setServers(run)).flatMap(({ owner, servers }) => {
    if (!owner?.replicas) return [];
    const onNode = servers.filter((server) => server.node === node.name && !server.leaving);
    return onNode.flatMap((server) => {
      // A match may be of an old template, which says nothing of where the next server goes.
      const pod = server.inUse ? undefined : podOf.get(server.uid);
      const why = whyItReturns(owner.template, pod ?? owner.template, node);
      return why ? { owner, server, why } : [];
    });
  });
  return [...groupBy(found, ({ owner }) => `${owner.kind} ${owner.namespace}/${owner.name}`)].map(
    ([label, own]) => {
      const servers = own.map(({ server }) => server);
      const cause = `${label} has ${counted(servers.length, 'server')} on it (${someOf(namesOf(servers), 3)}), and a replacement could land there again, because ${own[0].why}.`;
      return { cause, servers, steps: [keepOffNode(label, own[0].owner, node)] };
    },
  );
}

function keepOffNode(label: string, owner: NonNullable<SetServers['owner']>, node: Node): Step {
  const { pinnedTo, tolerations } = owner.template;
  const taints = node.taints.filter(isDrainTaint);
  const tooWide = tolerations.flatMap((each, index) =>
    taints.some((taint) => tolerates([each], taint)) ? `tolerations/${index}` : [],
  );
  const fields = pinnedTo === node.name ? ['nodeName'] : tooWide.reverse();
  if (fields.length === 0)
    return say(
      `The template of ${label} lacks that toleration. Wait for its rollout, or stop whatever adds it.`,
    );
  const what = pinnedTo === node.name ? 'the nodeName' : 'each toleration that covers the cordon';
  const pod = '/spec/template/spec/template/spec';
  // The `test` keeps a command that is run later from removing another toleration.
  const operations = [
    ...(pinnedTo === node.name ? [] : [{ op: 'test', path: `${pod}/tolerations`, value: tolerations }]),
    ...fields.map((field) => ({ op: 'remove', path: `${pod}/${field}` })),
  ];
  if (owner.kind !== 'Fleet')
    return say(
      `A set's template cannot change. Make ${label} anew without ${what}, and scale this one to 0.`,
    );
  return {
    text: [
      `Take ${what} out of the template of ${label}. Agones replaces its idle servers, and no match ends:`,
    ],
    commands: [patchPaths(one(fleets, owner), operations)],
    after: [
      'If its pods must tolerate another taint, name that one. If a deploy tool applies it, change it there too.',
    ],
  };
}

/** Disruption budgets that keep other pods than games on the Node, for longer than a replacement takes to start. */
export async function blockingBudgets(run: DoctorRun, node: Node): Promise<Obstacle[]> {
  const question = 'whether a disruption budget holds up the drain of a Node';
  const exhausted = await run.orNote(question, ifPermitted(run.inScope(exhaustedBudgets)));
  if (isUnread(exhausted)) return [];
  const budgets = exhausted.filter(
    ({ expected, needed, since }) => expected <= needed || isOlderThan(NORMAL_START_MS, since),
  );
  if (budgets.length === 0) return [];
  const selectors = {
    fieldSelector: `spec.nodeName=${node.name}`,
    labelSelector: 'agones.dev/role!=gameserver',
  };
  const onNode = await run.orNote(question, ifPermitted(run.inScope({ ...pods, selectors })));
  if (isUnread(onNode)) return [];
  const evicted = onNode.filter(({ running, endsAt, staysOnNode }) => running && !endsAt && !staysOnNode);
  return flatEach(budgets, async (budget) => {
    const { name, namespace, selector, healthy, needed, expected } = budget;
    const held = evicted.filter((pod) => pod.namespace === namespace && selects(selector, pod.labels));
    if (held.length === 0) return [];
    const cause =
      `PodDisruptionBudget ${namespace}/${name} refuses to evict pod ${clip(someOf(namesOf(held), 2), 200)}: ` +
      `it needs ${counted(needed, 'healthy pod')}, and has ${healthy} of ${expected}.`;
    return [{ cause, steps: [await repairBudget(run, budget)] }];
  });
}

/** The Deployments that are known to run well with one more replica. */
const SCALABLE = ['agones-extensions', 'agones-allocator', 'agones-ping', GUARD];

async function repairBudget(run: DoctorRun, budget: Budget): Promise<Step> {
  const { name, namespace, selector, expected, needed, minAvailable } = budget;
  const all = await run.orNote(`what budget ${name} protects`, attempt(run.all(deployments, namespace)));
  const own =
    !isUnread(all) && all.find((each) => SCALABLE.includes(each.name) && selects(selector, each.podLabels));
  if (own && expected <= needed && typeof minAvailable === 'number')
    return {
      text: [
        `Give Deployment ${own.name} a replica to spare. The drain goes on when that is ready on another node:`,
      ],
      commands: [scale(one(deployments, own), needed + 1)],
      after: ["Set the same count in its chart's values, so that the next upgrade keeps it."],
    };
  const fix = expected > needed ? 'get its other pods healthy' : 'add a replica or relax the budget';
  return {
    text: [`Have the owner of PodDisruptionBudget ${name} ${fix}. This shows it:`],
    commands: [kubectl('describe', 'poddisruptionbudget', name, ...inNamespace(namespace))],
  };
}
