{{- if .Values.monitor.enabled }}
{{- /* It takes the guard's image, placement and security. Not its priority, with which it could preempt a match. */}}
{{- $guard := (include (print .Template.BasePath "/deployment.yaml") . | fromYaml).spec.template.spec }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "monitor.metadata" . | nindent 2 }}
spec:
  replicas: 1
  selector:
    matchLabels:
      {{- include "monitor.selector" . | nindent 6 }}
  template:
    metadata:
      labels: {{ mergeOverwrite (deepCopy .Values.podLabels) (include "monitor.labels" . | fromYaml) | toJson }}
      annotations: {{ toJson .Values.podAnnotations }}
    spec:
      serviceAccountName: agones-guard-monitor
      {{- pick $guard "enableServiceLinks" "imagePullSecrets" "nodeSelector" "tolerations" "securityContext" | toYaml | nindent 6 }}
      affinity: {{ pick $guard.affinity "nodeAffinity" | toJson }}
      containers:
        - name: monitor
          {{- pick (first $guard.containers) "image" "imagePullPolicy" "securityContext" "env" | toYaml | nindent 10 }}
          args: [monitor, --ops-port={{ int .Values.opsPort }}]
          ports:
            - name: ops
              containerPort: {{ int .Values.opsPort }}
          readinessProbe:
            httpGet: { path: /readyz, port: ops }
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: { path: /healthz, port: ops }
            periodSeconds: 20
            timeoutSeconds: 10
          resources: {{ toJson .Values.monitor.resources }}
{{- end }}
