# Written from src/rules by `npm run manifests`. Change the source, not this file.
rules:
  - {name: namespace, covers: Namespace deletions, writes: []}
  - {name: fleet, covers: Fleet writes, writes: []}
  - {name: match, covers: 'Fleet and GameServer deletions, and new games on a save in use', writes: [{apiGroups: [agones.dev], resources: [gameserversets], verbs: [delete, patch]}]}
  - {name: uninstall, covers: uninstalling Agones, writes: []}
  - {name: drain, covers: node drains and Node deletions, writes: [{apiGroups: [agones.dev], resources: [gameservers], verbs: [delete]}]}
  - {name: pod, covers: 'deletions of game pods, and of their accounts and claims', writes: []}
reads:
  - {apiGroups: [''], resources: [namespaces], verbs: [get, list]}
  - {apiGroups: [''], resources: [nodes], verbs: [get]}
  - {apiGroups: [''], resources: [persistentvolumeclaims], verbs: [get]}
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
  - {apiGroups: [argoproj.io], resources: [applications], verbs: [get]}
  - {apiGroups: [autoscaling.agones.dev], resources: [fleetautoscalers], verbs: [get, list, watch]}
  - {apiGroups: [multicluster.agones.dev], resources: [gameserverallocationpolicies], verbs: [list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterrolebindings], verbs: [list, watch]}
  - {apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles], verbs: [list, watch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
users:
  collector: [system:kube-controller-manager, system:serviceaccount:kube-system:generic-garbage-collector]
  cascades: [system:kube-controller-manager, system:serviceaccount:kube-system:generic-garbage-collector, system:serviceaccount:kube-system:namespace-controller]
  kubernetes: [system:kube-controller-manager, system:kube-scheduler, system:node:*, system:serviceaccount:kube-system:*, '*:karpenter']
  notKubernetes: [system:serviceaccount:kube-system:argocd-manager, '*application-controller', system:serviceaccount:kube-system:helm-*, system:serviceaccount:kube-system:lke-admin, system:serviceaccount:kube-system:kubeconfig-sa]
  providers: [system:*, eks:node-manager, eks:managed, aksService, hcpService]
  notProviders: [system:admin, system:serviceaccount:*]
failClosed:
  default:
    namespaces: |-
      (request.resource.resource == 'namespaces'
        && oldObject.metadata.name == '{{ .Values.controllerAccount.namespace }}'
        && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
    matches: |-
      (((request.resource.resource == 'gameservers'
            && oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved'])
          || (request.resource.resource == 'fleets'
            && oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'false'))
        && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
    releases: |-
      (request.resource.resource == 'gameserversets'
        && (oldObject.?status.?allocatedReplicas.orValue(0) > 0
          || oldObject.?status.?reservedReplicas.orValue(0) > 0)
        && !(oldObject.?spec.?template.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true')
        && request.?options.?preconditions.?uid.hasValue()
        && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
    uninstall: |-
      (request.resource.resource == 'customresourcedefinitions'
        && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
  strict:
    namespaces: |-
      (request.resource.resource == 'namespaces'
        && !(oldObject.metadata.name == '{{ .Release.Namespace }}')
        && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
    matches: |-
      (((request.resource.resource == 'gameservers'
            && oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved'])
          || (request.resource.resource == 'fleets'
            && oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'false'))
        && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
    releases: |-
      (request.resource.resource == 'gameserversets'
        && (oldObject.?status.?allocatedReplicas.orValue(0) > 0
          || oldObject.?status.?reservedReplicas.orValue(0) > 0)
        && !(oldObject.?spec.?template.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true')
        && request.?options.?preconditions.?uid.hasValue()
        && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
    uninstall: |-
      (request.resource.resource == 'customresourcedefinitions'
        && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
