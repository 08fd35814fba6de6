{{/* A name of its own keeps its pod out of the guard's Service, disruption budget and anti-affinity. */}}
{{- define "monitor.selector" -}}
app.kubernetes.io/name: agones-guard-monitor
{{- end }}

{{- define "monitor.labels" -}}
{{ include "monitor.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
{{- end }}

{{- define "monitor.clusterMetadata" -}}
name: agones-guard-monitor
labels:
  {{- include "monitor.labels" . | nindent 2 }}
{{- end }}

{{- define "monitor.metadata" -}}
{{ include "monitor.clusterMetadata" . }}
namespace: {{ .Release.Namespace | quote }}
{{- end }}
