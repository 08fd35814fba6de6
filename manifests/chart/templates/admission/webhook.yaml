{{- range $mutates := list true false }}
---
apiVersion: admissionregistration.k8s.io/v1
kind: {{ ternary "Mutating" "Validating" $mutates }}WebhookConfiguration
metadata:
  {{- include "guard.clusterMetadata" $ | nindent 2 }}
  annotations:
    # Otherwise AKS rewrites the selectors, and every later upgrade conflicts with that.
    admissions.enforcer/disabled: "true"
    {{- if $.Values.certManager.enabled }}
    cert-manager.io/inject-ca-from: {{ $.Release.Namespace }}/agones-guard
    {{- end }}
webhooks:
  {{- range $webhook := include "guard.webhooks" $ | fromYamlArray }}
  {{- if eq $mutates (hasKey . "mutates") }}
  {{- /* What is dangerous goes to a twin that fails closed, and not to both, so that it is judged once. */}}
  {{- $hasTwin := and (hasKey . "required") (not (empty (include "guard.enforces" (list $ .rule)))) }}
  {{- range $isTwin := ternary (list false true) (list false) $hasTwin }}
  {{- if $isTwin }}
  # {{ $webhook.required }}
  # While the guard is down, the API server REFUSES these requests.
  {{- else }}
  # {{ $webhook.about }}
  # While the guard is down, these requests pass.
  {{- end }}
  - name: {{ if $isTwin }}required-{{ end }}{{ $webhook.name }}.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: {{ ternary "Fail" "Ignore" $isTwin }}
    {{- if $mutates }}
    # A later webhook may set the count.
    reinvocationPolicy: IfNeeded
    {{- end }}
    clientConfig:
      service:
        name: agones-guard
        namespace: {{ $.Release.Namespace | quote }}
        path: {{ ternary "/mutate" "/validate" $mutates }}
        port: 443
    {{- with $webhook.except }}
    namespaceSelector:
      {{- include "guard.namespaceSelector" (list $ .) | nindent 6 }}
    {{- end }}
    {{- with $webhook.objectSelector }}
    objectSelector: {{ toJson . }}
    {{- end }}
    rules:
      {{- range ternary (slice $webhook.rules 0 1) $webhook.rules $isTwin }}
      - {{ toJson . }}
      {{- end }}
    matchConditions:
      - name: {{ $webhook.condition }}
        expression: |-
          {{- join "\n&& " $webhook.when | nindent 10 }}
          {{- if $hasTwin }}
          {{- print "&& " (ternary "" "!" $isTwin) (include "guard.failsClosed" (list $ $webhook.name)) | nindent 10 }}
          {{- end }}
  {{- end }}
  {{- end }}
  {{- end }}
{{- end }}
