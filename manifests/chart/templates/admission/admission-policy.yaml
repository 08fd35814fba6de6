{{- /* A cluster can turn this API off. `helm template` knows of no kinds at all, and then it counts as on. */}}
{{- $apis := .Capabilities.APIVersions }}
{{- if or ($apis.Has "admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy") (not ($apis.Has "admissionregistration.k8s.io/v1/ValidatingWebhookConfiguration")) }}
{{- if or (include "guard.enforces" (list . "drain")) (include "guard.enforces" (list . "match")) }}
---
# Narrows the guard's own rights, since RBAC cannot tell an idle server from a match, or one field from another.
# It holds even against someone who has the guard's token.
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
  variables:
    # The only changes to the labels and annotations of Agones and the guard that a release makes.
    - name: marks
      expression: |-
        {
          'labels': {'agones-guard/draining': 'true'},
          'annotations': {
            'argocd.argoproj.io/sync-options': 'Prune=false,Delete=false',
            'argocd.argoproj.io/compare-options': 'IgnoreExtraneous'
          }
        }
  validations:
    - expression: >-
        !({{ include "guard.isMatch" . }})
      message: agones-guard may not delete a GameServer that has a match in progress
      reason: Forbidden
    - expression: |-
        request.resource.resource != 'gameserversets' || request.operation != 'DELETE'
        || {{ include "guard.isEmpty" . }}
      message: agones-guard may delete a GameServerSet only once it is empty
      reason: Forbidden
    - expression: |-
        request.operation != 'UPDATE'
        || (has(oldObject.metadata.ownerReferences) && !has(object.metadata.ownerReferences)
          && object.?spec.?replicas.orValue(0) == 0)
      message: agones-guard may change a GameServerSet only to take its owner away and scale it to 0
      reason: Forbidden
    # Key by key, so that it also covers a field that Agones adds later.
    - expression: |-
        request.operation != 'UPDATE'
        || [object.spec, oldObject.spec].all(spec, spec.all(key,
          key == 'replicas' || object.spec[?key] == oldObject.spec[?key]))
      message: agones-guard may not change the rest of a GameServerSet's spec
      reason: Forbidden
    - expression: |-
        request.operation != 'UPDATE'
        || object.metadata.?finalizers.orValue([]) == oldObject.metadata.?finalizers.orValue([])
      message: agones-guard may not change a GameServerSet's finalizers
      reason: Forbidden
    {{- range list "labels" "annotations" }}
    # Other {{ . }} may change, since another admission controller may add its own.
    - expression: |-
        request.operation != 'UPDATE'
        || [object, oldObject].all(set, set.metadata.?{{ . }}.orValue({}).all(key,
          object.metadata.?{{ . }}[?key] == oldObject.metadata.?{{ . }}[?key]
          || (key in variables.marks.{{ . }}
            ? object.metadata.?{{ . }}[?key].orValue('') == variables.marks.{{ . }}[key]
            : !key.matches('^(agones-guard|([^/]+[.])?agones[.]dev)/'))))
      message: agones-guard may not change the {{ . }} that Agones and the guard keep on a GameServerSet
      reason: Forbidden
    {{- end }}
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
      expression: |-
        {{- include "guard.userIn" (include "guard.generated" . | fromYaml).users.collector | nindent 8 }}
  validations:
    - expression: |-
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
