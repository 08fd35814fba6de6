{{- /* A cluster can turn this API off. `helm template` knows of no kinds at all, and then it counts as on. */}}
{{- $apis := .Capabilities.APIVersions }}
{{- if or ($apis.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy") (not ($apis.Has "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration")) }}
{{- if or (include "guard.enforces" (list . "drain")) (include "guard.enforces" (list . "match")) }}
---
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
      - { apiGroups: [agones.dev], apiVersions: ['*'], resources: [gameserversets], operations: [UPDATE, DELETE] }
  matchConditions:
    - name: by-the-guard
      expression: request.userInfo.username == 'system:serviceaccount:{{ .Release.Namespace }}:agones-guard'
  validations:
    - expression: >-
        !({{ include "guard.isMatch" . }})
      message: agones-guard may not delete a GameServer that has a match in progress
      reason: Forbidden
    - expression: >-
        request.resource.resource != 'gameserversets' || request.operation != 'DELETE' || {{ include "guard.isEmpty" . }}
      message: agones-guard may delete a GameServerSet only once it is empty
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE'
        || object.?spec.?replicas.orValue(0) == 0 && !has(object.metadata.ownerReferences) && has(oldObject.metadata.ownerReferences)
      message: agones-guard may change a GameServerSet only to take its owner away and scale it to 0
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
{{- if include "guard.enforces" (list . "match") }}
{{- $metadata := set (include "guard.clusterMetadata" . | fromYaml) "name" "agones-guard-matches" | toYaml }}
---
# The API server applies this by itself, so it holds a deleted owner's matches while the guard is down too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  {{- $metadata | nindent 2 }}
spec:
  # An error in it must not stop the garbage collector.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - { apiGroups: [agones.dev], apiVersions: ['*'], resources: [gameservers], operations: [DELETE] }
  matchConditions:
    - name: by-the-collector
      expression: >-
        {{ include "guard.userIn" (include "guard.generated" . | fromYaml).users.collector }}
  validations:
    - expression: >-
        !({{ include "guard.isMatch" . }})
        || has(oldObject.metadata.deletionTimestamp) || has(namespaceObject.metadata.deletionTimestamp)
        || {{ include "guard.override" "oldObject" }} == 'true'
        || {{ include "guard.override" "namespaceObject" }} == 'true'
      message: agones-guard keeps a GameServer from the garbage collector until its match has ended
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  {{- $metadata | nindent 2 }}
spec:
  policyName: agones-guard-matches
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      {{- include "guard.namespaceSelector" (list . (list .Release.Namespace)) | nindent 6 }}
{{- end }}
{{- end }}
