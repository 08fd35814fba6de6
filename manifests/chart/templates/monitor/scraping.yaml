{{- if .Values.monitor.enabled }}
apiVersion: v1
kind: Service
metadata:
  {{- include "monitor.metadata" . | nindent 2 }}
spec:
  selector:
    {{- include "monitor.selector" . | nindent 4 }}
  ports:
    - name: ops
      port: 8080
      targetPort: ops
{{- if .Values.networkPolicy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "monitor.metadata" . | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "monitor.selector" . | nindent 6 }}
  policyTypes: [Ingress]
  ingress:
    - ports:
        - { protocol: TCP, port: {{ int .Values.opsPort }} }
      {{- with .Values.networkPolicy.opsFrom }}
      from: {{ toJson . }}
      {{- end }}
{{- end }}
{{- if .Values.serviceMonitor.enabled }}
{{- $metadata := mergeOverwrite (include "monitor.metadata" . | fromYaml) (dict "labels" .Values.serviceMonitor.labels) }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "monitor.selector" . | nindent 6 }}
  endpoints:
    - port: ops
      path: /metrics
      # Otherwise Prometheus replaces a game's namespace label with the monitor's own namespace.
      honorLabels: true
{{- if .Values.serviceMonitor.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- toYaml $metadata | nindent 2 }}
spec:
  {{- .Files.Get "files/monitor-alerts.yaml" | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
