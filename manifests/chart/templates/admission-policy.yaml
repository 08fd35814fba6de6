{{- /* A cluster can turn this API off. `helm template` knows of no kinds at all, and then it counts as on. */}}
{{- $apis := .Capabilities.APIVersions }}
{{- $served := or ($apis.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy") (not ($apis.Has "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration")) }}
{{- if and $served (eq (include "guard.mode" (list . "drain")) "enforce") }}
# RBAC cannot tell an idle server from a match. This holds even against someone who has the guard's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- include "guard.clusterMetadata" . | nindent 2 }}
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [agones.dev], apiVersions: ['*'], resources: [gameservers], operations: [DELETE] }
  matchConditions:
    - name: by-the-guard
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:agones-guard'
  validations:
    - expression: "!(oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved'])"
      message: agones-guard may not delete a GameServer that has a match in progress
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- include "guard.clusterMetadata" . | nindent 2 }}
spec:
  policyName: agones-guard
  validationActions: [Deny]
{{- end }}
