{{- if .Values.serviceMonitor.enabled }}
{{- $metadata := mergeOverwrite (include "guard.metadata" . | fromYaml) (dict "labels" .Values.serviceMonitor.labels) }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "guard.selector" . | nindent 6 }}
  endpoints:
    - port: ops
      path: /metrics
{{- if .Values.serviceMonitor.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
{{- if .Values.dashboard.enabled }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  {{- mergeOverwrite (include "guard.metadata" . | fromYaml) (dict "labels" (dict "grafana_dashboard" "1")) | toYaml | nindent 2 }}
data:
  agones-guard.json: {{ .Files.Get "files/dashboard.json" | quote }}
{{- end }}
