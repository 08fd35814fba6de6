{{- if and .Values.strictMatches (ne (include "guard.mode" (list . "match")) "enforce") }}
{{- fail "strictMatches needs the match rule to enforce: set matchMode=enforce, or strictMatches=false" }}
{{- end }}
{{- range $type := list "Mutating" "Validating" }}
{{- $mutates := eq $type "Mutating" }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ $type }}WebhookConfiguration
metadata:
  {{- include "guard.clusterMetadata" $ | nindent 2 }}
  annotations:
    # Otherwise AKS rewrites the selectors, and every later upgrade conflicts with that.
    admissions.enforcer/disabled: "true"
    {{- if $.Values.certManager.enabled }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/agones-guard
    {{- end }}
webhooks:
  {{- range $rule := include "guard.rules" $ | fromYamlArray }}
  {{- range get $rule (ternary "mutations" "webhooks" $mutates) | default list }}
  - name: {{ .name }}
    {{- include "guard.webhook" (dict "root" $ "except" $rule.exceptNamespaces "path" (ternary "/mutate" "/validate" $mutates)) | nindent 4 }}
    {{- omit . "name" | toYaml | nindent 4 }}
  {{- end }}
  {{- end }}
{{- end }}
