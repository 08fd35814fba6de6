// Whose deletions pass without being listed. `npm run manifests` writes these lists into the chart.
import { accountName } from '../kubernetes/client/metadata.js';
import type { RuleSettings } from './rule.js';
import { allow, type Verdict } from './verdict.js';

/** It is every built-in controller, unless the cluster gives each an account of its own. */
const MANAGER = 'system:kube-controller-manager';
const COLLECTOR = [MANAGER, accountName('kube-system', 'generic-garbage-collector')];
const SERVICE_ACCOUNTS = 'system:serviceaccount:*';

/** An entry that ends in `*` fits any ending. */
export const USERS = {
  collector: COLLECTOR,
  /** Not all of kube-system, since Argo CD manages other clusters from an account there. */
  cascades: [...COLLECTOR, accountName('kube-system', 'namespace-controller')],
  kubernetes: [MANAGER, 'system:kube-scheduler', 'system:node:*', accountName('kube-system', '*')],
  notKubernetes: [accountName('kube-system', 'argocd-manager')],
  providers: ['system:*', 'eks:node-manager', 'aksService', 'hcpService'],
  notProviders: ['system:admin', SERVICE_ACCOUNTS],
};

export const isAmong = (user: string, entries: string[]): boolean =>
  entries.some((entry) => (entry.endsWith('*') ? user.startsWith(entry.slice(0, -1)) : user === entry));

const BY_KUBERNETES = allow('by-kubernetes', "the writer is one of Kubernetes's own controllers");

const ifListed = (user: string, { exemptUser = [] }: RuleSettings): Verdict | undefined =>
  isAmong(user, exemptUser) ? allow('by-exempt-user', 'the writer is an exempt user') : undefined;

/** For Fleets, GameServerSets and GameServers. */
export const exemptFromGames = (user: string, settings: RuleSettings): Verdict | undefined =>
  isAmong(user, USERS.cascades) ? BY_KUBERNETES : ifListed(user, settings);

/** For what games run on: Nodes, pods and their accounts. */
export function exemptFromHosts(user: string, settings: RuleSettings): Verdict | undefined {
  if (isAmong(user, USERS.kubernetes) && !isAmong(user, USERS.notKubernetes)) return BY_KUBERNETES;
  if (isAmong(user, USERS.providers) && !isAmong(user, USERS.notProviders))
    return allow('by-provider', "the writer is named as a cloud's controllers are");
  return ifListed(user, settings);
}

export const isServiceAccount = (user: string): boolean => isAmong(user, [SERVICE_ACCOUNTS]);
