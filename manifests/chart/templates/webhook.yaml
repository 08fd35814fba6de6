apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  {{- include "guard.clusterMetadata" . | nindent 2 }}
  {{- if .Values.certManager.enabled }}
  annotations:
    cert-manager.io/inject-ca-from: {{ .Release.Namespace }}/agones-guard
  {{- end }}
webhooks:
  {{- range include "guard.rules" . | fromYamlArray }}
  - name: {{ .webhook.name }}
    {{- include "guard.webhook" (dict "root" $ "except" .exceptNamespaces) | nindent 4 }}
    {{- omit .webhook "name" | toYaml | nindent 4 }}
  {{- end }}
