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

{{/* The rules, their permissions and the users who are exempt without being listed. */}}
{{- define "guard.generated" -}}
{{ .Files.Get "files/rules.yaml" }}
{{- end }}

{{/* These two take the root context and a rule's name. The second is empty for "no". */}}
{{- define "guard.mode" -}}
{{ get (first .).Values (print (last .) "Mode") | default (first .).Values.mode }}
{{- end }}

{{- define "guard.enforces" -}}
{{ if eq (include "guard.mode" .) "enforce" }}true{{ end }}
{{- end }}

{{/* Takes the root context, and the namespaces to leave out. */}}
{{- define "guard.namespaceSelector" -}}
{{- $selector := (first .).Values.namespaceSelector | default dict -}}
matchExpressions:
  - key: kubernetes.io/metadata.name
    operator: NotIn
    values: {{ last . | uniq | toJson }}
  {{- with $selector.matchExpressions }}
  {{- toYaml . | nindent 2 }}
  {{- end }}
{{- with $selector.matchLabels }}
matchLabels: {{ toJson . }}
{{- end }}
{{- end }}

{{/* A security context or an affinity, without the keys that are "unset". Not every tool can pass Helm a null. */}}
{{- define "guard.whatIsSet" -}}
{{- $result := dict }}
{{- range $key, $value := . }}
{{- if not (or (kindIs "invalid" $value) (eq (toString $value) "unset")) }}{{ $_ := set $result $key $value }}{{ end }}
{{- end }}
{{- toJson $result }}
{{- end }}
