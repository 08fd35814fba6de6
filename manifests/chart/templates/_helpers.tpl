{{- define "guard.selector" -}}
app.kubernetes.io/name: agones-guard
{{- end }}

{{- define "guard.labels" -}}
{{ include "guard.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "guard.clusterMetadata" -}}
name: agones-guard
labels:
  {{- include "guard.labels" . | nindent 2 }}
{{- end }}

{{- define "guard.metadata" -}}
{{ include "guard.clusterMetadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}

{{/* On the host, the kubelet has 10250, and 8080 is often taken. */}}
{{- define "guard.port" -}}
{{ ternary 10263 (int .Values.port) (and .Values.hostNetwork (eq (int .Values.port) 10250)) }}
{{- end }}

{{- define "guard.opsPort" -}}
{{ ternary 10264 (int .Values.opsPort) (and .Values.hostNetwork (eq (int .Values.opsPort) 8080)) }}
{{- end }}

{{/* The mode that a rule has, as the program works it out. Takes the root context and the rule's name. */}}
{{- define "guard.mode" -}}
{{- $values := (first .).Values }}
{{- range include "guard.rules" (first .) | fromYamlArray }}
{{- if eq .name (last $) }}
{{- $heldBack := and (.optIn | default false) (not $values.allRules) (eq $values.mode "enforce") }}
{{- get $values (print .name "Mode") | default (ternary "warn" $values.mode $heldBack) }}
{{- end }}
{{- end }}
{{- end }}

{{/* What all webhooks share. Takes the root context, its path, and the namespaces to leave out, if it has a selector. */}}
{{- define "guard.webhook" -}}
{{- $selector := .root.Values.namespaceSelector | default dict -}}
admissionReviewVersions: [v1]
sideEffects: NoneOnDryRun
timeoutSeconds: 5
matchPolicy: Equivalent
clientConfig:
  service:
    name: agones-guard
    namespace: {{ .root.Release.Namespace | quote }}
    path: {{ .path }}
    port: 443
{{- if .except }}
namespaceSelector:
  {{- with $selector.matchLabels }}
  matchLabels:
    {{- toYaml . | nindent 4 }}
  {{- end }}
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ .except | uniq | toJson }}
    {{- with $selector.matchExpressions }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}

{{/*
A security context or an affinity: its defaults, with the user's keys over them. A key set to "unset" is left out. The defaults
are here and not in values.yaml, because `helm upgrade --reuse-values` would drop those.
*/}}
{{- define "guard.overlay" -}}
{{- $result := first . }}
{{- range $key, $value := last . | default dict }}
{{- $_ := set $result $key $value }}
{{- if or (kindIs "invalid" $value) (eq (toString $value) "unset") }}{{ $_ := unset $result $key }}{{ end }}
{{- end }}
{{- toJson $result }}
{{- end }}
