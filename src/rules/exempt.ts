// The users whose deletions pass although `exemptUsers` does not list them.
// `npm run manifests` writes these lists into the chart.
import { accountName } from '../kubernetes/client/metadata.js';
import { clip } from '../output/text.js';
import type { RuleSettings } from './rule.js';
import { allow, type Verdict } from './verdict.js';

/** Every built-in controller runs as this user, unless the cluster gives each an account of its own. */
const MANAGER = 'system:kube-controller-manager';
const COLLECTOR = [MANAGER, accountName('kube-system', 'generic-garbage-collector')];

/** An entry may begin or end in `*`, which stands for any text. */
export const USERS = {
  collector: COLLECTOR,
  /** The controllers that delete an owner's dependents, or a namespace's contents. */
  cascades: [...COLLECTOR, accountName('kube-system', 'namespace-controller')],
  kubernetes: [
    MANAGER,
    'system:kube-scheduler',
    'system:node:*',
    accountName('kube-system', '*'),
    '*:karpenter',
  ],
  /** Users that match `kubernetes`, but are not exempt. */
  notKubernetes: [
    // Deploy tools: Argo CD, and the Jobs of k3s's HelmChart.
    accountName('kube-system', 'argocd-manager'),
    '*application-controller',
    accountName('kube-system', 'helm-*'),
    // People reach Linode's clusters as the first account, and Oracle's docs set up the second.
    accountName('kube-system', 'lke-admin'),
    accountName('kube-system', 'kubeconfig-sa'),
  ],
  /** Cloud providers' controllers, except for the users in `notProviders`. */
  providers: ['system:*', 'eks:node-manager', 'eks:managed', 'aksService', 'hcpService'],
  notProviders: ['system:admin', 'system:serviceaccount:*'],
};

function fitsEntry(user: string, entry: string): boolean {
  if (entry.endsWith('*')) return user.startsWith(entry.slice(0, -1));
  return entry.startsWith('*') ? user.endsWith(entry.slice(1)) : user === entry;
}

export const isAmong = (user: string, entries: string[]): boolean =>
  entries.some((entry) => fitsEntry(user, entry));

const BY_KUBERNETES = allow('by-kubernetes', 'the writer is a controller of Kubernetes or of its nodes');

const ifListed = (user: string, { exemptUser = [] }: RuleSettings): Verdict | undefined =>
  isAmong(user, exemptUser) ? allow('by-exempt-user', 'the writer is an exempt user') : undefined;

/** For Fleets, GameServerSets and GameServers. */
export const exemptionForGames = (user: string, settings: RuleSettings): Verdict | undefined =>
  isAmong(user, USERS.cascades) ? BY_KUBERNETES : ifListed(user, settings);

/** For what games run on: Nodes, pods, and the pods' accounts and claims. */
export function exemptionForInfrastructure(user: string, settings: RuleSettings): Verdict | undefined {
  if (isAmong(user, USERS.kubernetes) && !isAmong(user, USERS.notKubernetes)) return BY_KUBERNETES;
  if (isAmong(user, USERS.providers) && !isAmong(user, USERS.notProviders))
    return allow('by-provider', "the writer has the name of a cloud provider's controller");
  return ifListed(user, settings);
}

/** Cluster API and vcluster's syncer use an administrator's certificate, so they have the names that people have. */
const MAY_BE_CONTROLLERS = ['system:serviceaccount:*', 'kubernetes-admin', 'kubernetes-super-admin'];

/** The last lines of a denial, if its user may be a controller that the guard does not know. */
export const exemptionAdvice = (user: string): string[] =>
  isAmong(user, MAY_BE_CONTROLLERS)
    ? [
        "If you are a backend or a controller that must do this, add this to the guard's chart value exemptUsers:",
        clip(user, 340),
      ]
    : [];
