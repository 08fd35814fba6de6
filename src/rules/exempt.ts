// Whose deletions of Nodes, pods and accounts always pass. The chart's match conditions list the same.
import { allow, type RuleSettings, type Verdict } from './rule.js';

export const isServiceAccount = (user: string): boolean => user.startsWith('system:serviceaccount:');

const KUBERNETES = /^system:(kube-controller-manager$|kube-scheduler$|node:|serviceaccount:kube-system:)/;

export function exemptWriter(user: string, { exemptUser = [] }: RuleSettings): Verdict | undefined {
  if (KUBERNETES.test(user))
    return allow('by-kubernetes', "the writer is one of Kubernetes's own controllers");
  return exemptUser.includes(user) ? allow('by-exempt-user', 'the writer is an exempt user') : undefined;
}
