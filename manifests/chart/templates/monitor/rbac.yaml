{{- if .Values.monitor.enabled }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "monitor.metadata" . | nindent 2 }}
---
# It only reads, and never a Secret. The checks that need more are exported as skipped.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "monitor.clusterMetadata" . | nindent 2 }}
rules:
  - apiGroups: ['']
    resources: [events, namespaces, persistentvolumeclaims, pods, serviceaccounts, services]
    verbs: [get, list]
  - { apiGroups: [''], resources: [nodes], verbs: [get, list, watch] }
  - apiGroups: [admissionregistration.k8s.io]
    resources:
      - mutatingwebhookconfigurations
      - validatingwebhookconfigurations
      - validatingadmissionpolicies
      - validatingadmissionpolicybindings
    verbs: [get, list]
  - { apiGroups: [agones.dev], resources: [fleets, gameservers, gameserversets], verbs: [get, list, watch] }
  - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list] }
  - { apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, list] }
  - { apiGroups: [apps], resources: [deployments], verbs: [get, list] }
  - { apiGroups: [autoscaling.agones.dev], resources: [fleetautoscalers], verbs: [get, list, watch] }
  - { apiGroups: [batch], resources: [jobs], verbs: [get, list] }
  - { apiGroups: [multicluster.agones.dev], resources: [gameserverallocationpolicies], verbs: [get, list] }
  - { apiGroups: [policy], resources: [poddisruptionbudgets], verbs: [get, list] }
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings, rolebindings]
    verbs: [get, list]
  - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list] }
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  {{- include "monitor.clusterMetadata" . | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: agones-guard-monitor
subjects:
  - kind: ServiceAccount
    name: agones-guard-monitor
    namespace: {{ .Release.Namespace | quote }}
{{- end }}
