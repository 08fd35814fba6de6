# Written from src/rules by `npm run manifests`. Change the source, not this file.
rules:
  - {name: namespace, covers: Namespace deletions, writes: []}
  - {name: fleet, covers: Fleet writes, writes: []}
  - {name: match, covers: Fleet and GameServer deletions, writes: [{apiGroups: [agones.dev], resources: [gameserversets], verbs: [delete, patch]}]}
  - {name: uninstall, covers: uninstalling Agones, writes: []}
  - {name: drain, covers: node drains and Node deletions, writes: [{apiGroups: [agones.dev], resources: [gameservers], verbs: [delete]}]}
  - {name: pod, covers: deletions of game pods and their accounts, writes: []}
reads:
  - {apiGroups: [''], resources: [namespaces], verbs: [get, list]}
  - {apiGroups: [''], resources: [nodes], verbs: [get]}
  - {apiGroups: [''], resources: [pods], verbs: [get]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [mutatingwebhookconfigurations], verbs: [get, list, watch]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingadmissionpolicybindings], verbs: [get]}
  - {apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], verbs: [get, list, watch]}
  - {apiGroups: [agones.dev], resources: [fleets], verbs: [get, list, watch]}
  - {apiGroups: [agones.dev], resources: [gameservers], verbs: [get, list]}
  - {apiGroups: [agones.dev], resources: [gameserversets], verbs: [get, list, watch]}
  - {apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch]}
  - {apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, list, watch]}
  - {apiGroups: [apps], resources: [deployments], resourceNames: [agones-controller], verbs: [get, list, watch]}
  - {apiGroups: [autoscaling.agones.dev], resources: [fleetautoscalers], verbs: [get, list, watch]}
  - {apiGroups: [multicluster.agones.dev], resources: [gameserverallocationpolicies], verbs: [list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], verbs: [list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
users:
  collector: [system:kube-controller-manager, system:serviceaccount:kube-system:generic-garbage-collector]
  cascades: [system:kube-controller-manager, system:serviceaccount:kube-system:generic-garbage-collector, system:serviceaccount:kube-system:namespace-controller]
  kubernetes: [system:kube-controller-manager, system:kube-scheduler, system:node:*, system:serviceaccount:kube-system:*]
  notKubernetes: [system:serviceaccount:kube-system:argocd-manager]
  providers: [system:*, eks:node-manager, aksService, hcpService]
  notProviders: [system:admin, system:serviceaccount:*]
