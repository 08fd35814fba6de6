import t from 'tap';
import { identifyWriter } from '../../dist/agones/replica-writers.js';

const owns = (manager, operation = 'Update') => ({
  manager,
  operation,
  fieldsV1: { 'f:spec': { 'f:replicas': {} } },
});
const annotates = (manager) => ({
  manager,
  operation: 'Update',
  fieldsV1: {
    'f:metadata': { 'f:annotations': { 'f:kubectl.kubernetes.io/last-applied-configuration': {} } },
  },
});
const BOT = 'system:serviceaccount:ci:bot';
const identify = (traces) => identifyWriter({ user: BOT, viaScale: false, after: [], ...traces });

for (const [kind, traces] of [
  ['by-hand', { viaScale: true }],
  ['by-hand', { fieldManager: 'kubectl-edit' }],
  ['client-side-apply', { fieldManager: 'kubectl-client-side-apply' }],
  [
    'server-side-apply',
    { fieldManager: 'kustomize-controller', after: [owns('kustomize-controller', 'Apply')] },
  ],
  [
    'server-side-apply',
    { fieldManager: 'helm', after: [{ manager: 'helm', operation: 'Update' }, owns('helm', 'Apply')] },
  ],
  [
    'server-side-apply',
    {
      fieldManager: 'helm',
      after: [
        { manager: 'helm', operation: 'Update' },
        { manager: 'helm', operation: 'Apply' },
      ],
    },
  ],
  ['client-side-apply', { fieldManager: 'ci', after: [annotates('ci')] }],
  ['operator', { fieldManager: 'matchmaker', after: [annotates('ci')] }],
  ['by-hand', { fieldManager: 'kubectl-edit', after: [annotates('kubectl-edit')] }],
  ['replace', { fieldManager: 'kubectl-replace' }],
  ['helm-3', { fieldManager: 'helm', after: [owns('helm')] }],
  ['helm-3', { fieldManager: 'helm-controller' }],
  ['argo-cd', { fieldManager: 'argocd-controller', after: [owns('argocd-controller', 'Apply')] }],
  ['argo-cd', { user: 'system:serviceaccount:argocd:argocd-application-controller' }],
  ['operator', { after: [owns('matchmaker')] }],
  ['operator', { viaScale: true, user: 'system:serviceaccount:kube-system:horizontal-pod-autoscaler' }],
]) {
  t.equal(identify(traces).kind, kind, JSON.stringify(traces));
}
