{{/*
Which requests the API server sends to the guard. A test holds this list to src/rules/index.ts.

  when      Its one match condition, under its name. The most common way out of it comes first.
  except    Namespaces that it leaves out. Without this key, it has no namespaceSelector.
  required  What the request alone shows to be dangerous, among those of the first of its `rules`.
*/}}
{{- define "guard.webhooks" -}}
{{- $users := (include "guard.generated" . | fromYaml).users }}
{{- $own := .Release.Namespace | quote }}
{{- $notController := printf "request.userInfo.username != 'system:serviceaccount:%s:%s'" .Values.controllerAccount.namespace .Values.controllerAccount.name }}
{{- $exemptFromGames := include "guard.userIn" (concat $users.cascades .Values.exemptUsers) }}
{{- $byKubernetes := printf "%s && !%s" (include "guard.userIn" $users.kubernetes) (include "guard.userIn" $users.notKubernetes) }}
{{- $byProvider := printf "%s && !%s" (include "guard.userIn" $users.providers) (include "guard.userIn" $users.notProviders) }}
{{- $exemptFromHosts := printf "(%s || %s || %s)" $byKubernetes $byProvider (include "guard.userIn" .Values.exemptUsers) }}
{{- $deleting := "has(oldObject.metadata.deletionTimestamp)" }}
{{- $locked := printf "request.resource.resource == 'fleets' && %s == 'false'" (include "guard.override" "oldObject") }}
{{- $countChanges := "object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)" }}
- name: namespaces
  rule: namespace
  except: [{{ $own }}, kube-system]
  rules:
    - { apiGroups: [''], apiVersions: [v1], resources: [namespaces], operations: [DELETE], scope: Cluster }
  when:
    not-terminating: '!{{ $deleting }}'
  required: >-
    {{ if .Values.strict }}true{{ else }}oldObject.metadata.name == '{{ .Values.controllerAccount.namespace }}'{{ end }}

- name: fleets
  rule: fleet
  except: [{{ $own }}]
  rules:
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [fleets, fleets/scale], operations: [UPDATE], scope: Namespaced }
  when:
    not-the-controller: >-
      {{ $notController }} && {{ $countChanges }}

- name: keep
  rule: fleet
  mutates: true
  except: [{{ $own }}]
  rules:
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [fleets], operations: [UPDATE], scope: Namespaced }
  when:
    count-may-be-kept: >-
      {{ $notController }} && {{ $countChanges }}
      {{- if not .Values.keepReplicas }}
      && [object, oldObject].exists(fleet, fleet.metadata.?annotations[?'agones-guard/keep-replicas'].orValue('').trim().lowerAscii() == 'true')
      {{- end }}

- name: matches
  rule: match
  except: [{{ $own }}]
  rules:
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [fleets, gameservers], operations: [DELETE], scope: Namespaced }
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [gameserversets], operations: [DELETE], scope: Namespaced }
  when:
    has-a-match-or-a-lock: >-
      {{ $notController }} && !{{ $exemptFromGames }} && !{{ $deleting }}
      && ({{ include "guard.isMatch" . }} || {{ $locked }}
      || oldObject.?status.?allocatedReplicas.orValue(0) + oldObject.?status.?reservedReplicas.orValue(0) > 0)
  required: >-
    request.resource.resource == 'gameservers' || {{ $locked }}

{{- if include "guard.enforces" (list . "match") }}
- name: releases
  rule: match
  except: [{{ $own }}]
  rules:
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [gameserversets], operations: [DELETE], scope: Namespaced }
  when:
    collector-takes-servers: >-
      {{ include "guard.userIn" $users.collector }} && !{{ $deleting }}
      && (!({{ include "guard.isEmpty" . }}) || 'agones-guard/draining' in oldObject.metadata.?labels.orValue({}))
{{- end }}

# Removing Agones ends the games of every namespace, so it has no selector.
- name: uninstall
  rule: uninstall
  rules:
    - { apiGroups: [apiextensions.k8s.io], apiVersions: [v1], resources: [customresourcedefinitions], operations: [DELETE], scope: Cluster }
    - { apiGroups: [''], apiVersions: [v1], resources: [serviceaccounts], operations: [CREATE], scope: Namespaced }
    - { apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE], scope: Namespaced }
  when:
    of-agones: >-
      request.operation == 'DELETE' ? oldObject.metadata.name.endsWith('.agones.dev')
      : 'helm-hook-cleanup' in [object.metadata.?name.orValue(''), object.?spec.?template.?spec.?serviceAccountName.orValue('')]
  required: >-
    request.operation == 'DELETE' && !{{ $deleting }}

- name: drains
  rule: drain
  except: [{{ $own }}, kube-system]
  rules:
    # An Eviction has none of its pod's labels, so no objectSelector can narrow this.
    - { apiGroups: [''], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced }
    - { apiGroups: [''], apiVersions: [v1], resources: [nodes], operations: [DELETE], scope: Cluster }
  when:
    evicts-or-is-not-exempt: >-
      request.operation == 'CREATE' || !{{ $exemptFromHosts }}

- name: pods
  rule: pod
  except: [{{ $own }}]
  objectSelector:
    matchLabels: { agones.dev/role: gameserver }
  rules:
    - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced }
  when:
    not-exempt: >-
      {{ $notController }} && !{{ $deleting }} && !{{ $exemptFromHosts }}

- name: accounts
  rule: pod
  except: [{{ $own }}, kube-system]
  rules:
    - { apiGroups: [''], apiVersions: [v1], resources: [serviceaccounts], operations: [DELETE], scope: Namespaced }
    - { apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [rolebindings], operations: [DELETE], scope: Namespaced }
  when:
    not-exempt: >-
      {{ $notController }} && !{{ $exemptFromHosts }}
{{- end }}

{{/* Takes a list of users. One that ends in * fits any ending. */}}
{{- define "guard.userIn" -}}
{{- $names := list }}
{{- $terms := list }}
{{- range . }}
{{- if hasSuffix "*" . }}
{{- $terms = append $terms (printf "request.userInfo.username.startsWith(%s)" (trimSuffix "*" . | toJson)) }}
{{- else }}
{{- $names = append $names . }}
{{- end }}
{{- end }}
{{- if $names }}{{ $terms = prepend $terms (print "request.userInfo.username in " (toJson $names)) }}{{ end -}}
({{ join " || " $terms | default "false" }})
{{- end }}

{{- define "guard.override" -}}
{{ . }}.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii()
{{- end }}

{{- define "guard.isMatch" -}}
oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved']
{{- end }}

{{- define "guard.isEmpty" -}}
oldObject.?spec.?replicas.orValue(0) + oldObject.?status.?replicas.orValue(0) == 0
{{- end }}
