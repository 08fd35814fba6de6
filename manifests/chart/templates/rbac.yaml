apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  {{- include "guard.clusterMetadata" . | nindent 2 }}
rules:
  # What can block a deletion, or own a Fleet.
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    verbs: [get, list, watch]
  - apiGroups: [apiregistration.k8s.io]
    resources: [apiservices]
    verbs: [get, list, watch]
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    verbs: [get, list, watch]
  - apiGroups: [agones.dev]
    resources: [gameservers]
    verbs: [get, list]
  - apiGroups: [agones.dev]
    resources: [fleets]
    verbs: [get, list, watch]
  - apiGroups: [autoscaling.agones.dev]
    resources: [fleetautoscalers]
    verbs: [get, list, watch]
  # Where Agones's controller runs, and as whom.
  - apiGroups: [apps]
    resources: [deployments]
    resourceNames: [agones-controller]
    verbs: [get, list, watch]
  - apiGroups: ['']
    resources: [namespaces]
    verbs: [get]
  # What else may call a Service that goes with a namespace.
  - apiGroups: [multicluster.agones.dev]
    resources: [gameserverallocationpolicies]
    verbs: [list, watch]
  # What else the uninstall steps name.
  - apiGroups: [agones.dev]
    resources: [gameserversets]
    verbs: [list]
  - apiGroups: [rbac.authorization.k8s.io]
    resources: [clusterroles, clusterrolebindings]
    verbs: [list, watch]
  - apiGroups: [scheduling.k8s.io]
    resources: [priorityclasses]
    verbs: [list, watch]
  # What it writes.
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  {{- if not .Values.certManager.enabled }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations]
    resourceNames: [agones-guard]
    verbs: [patch]
  {{- end }}
{{- range $kind := ternary (list "ClusterRole") (list "ClusterRole" "Role") .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- include (ternary "guard.metadata" "guard.clusterMetadata" (eq $kind "Role")) $ | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: agones-guard
subjects:
  - kind: ServiceAccount
    name: agones-guard
    namespace: {{ $.Release.Namespace | quote }}
{{- end }}
{{- if not .Values.certManager.enabled }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  {{- include "guard.metadata" . | nindent 2 }}
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [agones-guard-tls]
    verbs: [get, create, patch]
{{- end }}
