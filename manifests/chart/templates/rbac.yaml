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
  {{- $generated := include "guard.generated" . | fromYaml }}
  {{- range $generated.reads }}
  - {{ toJson . }}
  {{- end }}
  {{- range $generated.rules }}
  {{- if and .writes (include "guard.enforces" (list $ .name)) }}
  # Only while the {{ .name }} rule enforces. The admission policy agones-guard narrows it.
  {{- range .writes }}
  - {{ toJson . }}
  {{- end }}
  {{- end }}
  {{- end }}
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  {{- if not .Values.certManager.enabled }}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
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
