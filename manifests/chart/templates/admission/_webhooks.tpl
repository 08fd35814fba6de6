{{/*
Which requests the API server sends to the guard. A test holds this list to src/rules/index.ts.

  about     What the webhook is for. It is rendered as a comment, with what happens while the guard is down.
  except    The namespaces that it leaves out. Without this key, it has no namespaceSelector.
  when      The terms of its one match condition, the most common way out first. The API server evaluates every
            condition even after one is false, so several conditions would cost each of Agones's writes more.
  required  What its twin is for. The twin fails closed, and gets the requests that src/rules/fail-closed.ts names.
*/}}
{{- define "guard.webhooks" -}}
{{- $users := (include "guard.generated" . | fromYaml).users }}
{{- $own := .Release.Namespace | quote }}
{{- $notController := printf "request.userInfo.username != 'system:serviceaccount:%s:%s'" .Values.controllerAccount.namespace .Values.controllerAccount.name }}
{{- $notDeleting := "!has(oldObject.metadata.deletionTimestamp)" }}
{{- $notExemptFromGames := include "guard.userNotIn" (concat $users.cascades .Values.exemptUsers) }}
{{- $notExemptFromHosts := list
  (include "guard.anyOf" (list (include "guard.userNotIn" $users.kubernetes) (include "guard.userIn" $users.notKubernetes)))
  (include "guard.anyOf" (list (include "guard.userNotIn" $users.providers) (include "guard.userIn" $users.notProviders)))
  (include "guard.userNotIn" .Values.exemptUsers)
  | compact | join "\n&& " }}
{{- $countChanges := "object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)" }}
- name: namespaces
  rule: namespace
  about: Denies deleting a namespace that Agones or its games depend on.
  required: {{ if .Values.strict }}The same for every namespace that has no override.{{ else }}The same for Agones's own namespace.{{ end }}
  except: [{{ $own }}, kube-system]
  rules:
    - { apiGroups: [''], apiVersions: [v1], resources: [namespaces], operations: [DELETE], scope: Cluster }
  condition: not-terminating
  when:
    - {{ toJson $notDeleting }}

- name: fleets
  rule: fleet
  about: Denies changing a Fleet's replicas while a FleetAutoscaler owns that count.
  except: [{{ $own }}]
  rules:
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [fleets, fleets/scale], operations: [UPDATE], scope: Namespaced }
  condition: not-the-controller
  when:
    - {{ toJson $notController }}
    - {{ toJson $countChanges }}

- name: keep
  rule: fleet
  about: Lets a deploy land with the autoscaler's count, on a Fleet that has opted in.
  mutates: true
  except: [{{ $own }}]
  rules:
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [fleets], operations: [UPDATE], scope: Namespaced }
  condition: count-may-be-kept
  when:
    - {{ toJson $notController }}
    - {{ toJson $countChanges }}
    {{- if not .Values.keepReplicas }}
    - |-
      [object, oldObject].exists(fleet,
        fleet.metadata.?annotations[?'agones-guard/keep-replicas'].orValue('').trim().lowerAscii() == 'true')
    {{- end }}

- name: matches
  rule: match
  about: Denies deleting a GameServer or a set in a match, and a Fleet that is locked or hosts a saved world.
  required: The same for a match's GameServer, and for a locked Fleet.
  except: [{{ $own }}]
  rules:
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [fleets, gameservers], operations: [DELETE], scope: Namespaced }
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [gameserversets], operations: [DELETE], scope: Namespaced }
  condition: has-a-match-or-a-lock
  when:
    - {{ toJson $notController }}
    - {{ toJson $notExemptFromGames }}
    - {{ toJson $notDeleting }}
    - |-
      ({{ include "guard.isMatch" . }}
        || oldObject.?status.?allocatedReplicas.orValue(0) + oldObject.?status.?reservedReplicas.orValue(0) > 0
        || (request.resource.resource == 'fleets'
          && {{ include "guard.override" "oldObject" }} == 'false'))

{{- if include "guard.enforces" (list . "match") }}
- name: releases
  rule: match
  about: When the garbage collector comes for a deleted Fleet's set, has that set drain instead.
  required: The same for a set that shows a match. The set then waits, and the guard releases it when it is back.
  except: [{{ $own }}]
  rules:
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [gameserversets], operations: [DELETE], scope: Namespaced }
  condition: collector-takes-servers
  when:
    - {{ include "guard.userIn" $users.collector | toJson }}
    - {{ toJson $notDeleting }}
    - |-
      (!({{ include "guard.isEmpty" . }})
        || 'agones-guard/draining' in oldObject.metadata.?labels.orValue({}))
{{- end }}

- name: worlds
  rule: match
  about: Denies creating a second game on the save of a world that is being played.
  except: [{{ $own }}]
  # The sets and servers that Agones creates have these labels.
  objectSelector:
    matchExpressions:
      - { key: agones.dev/fleet, operator: DoesNotExist }
      - { key: agones.dev/gameserverset, operator: DoesNotExist }
  rules:
    - { apiGroups: [agones.dev], apiVersions: [v1], resources: [fleets, gameserversets, gameservers], operations: [CREATE], scope: Namespaced }
  condition: names-a-claim
  when:
    - |-
      (object.?spec.?template.?spec.?volumes.orValue([]).exists(volume, has(volume.persistentVolumeClaim))
        || object.?spec.?template.?spec.?template.?spec.?volumes.orValue([]).exists(volume, has(volume.persistentVolumeClaim)))
    - {{ toJson $notExemptFromGames }}

- name: uninstall
  rule: uninstall
  about: Denies uninstalling Agones while a GameServer exists. That ends every namespace's games, so it has no selector.
  required: The same for deleting a CRD of Agones.
  rules:
    - { apiGroups: [apiextensions.k8s.io], apiVersions: [v1], resources: [customresourcedefinitions], operations: [DELETE], scope: Cluster }
    - { apiGroups: [''], apiVersions: [v1], resources: [serviceaccounts], operations: [CREATE], scope: Namespaced }
    - { apiGroups: [batch], apiVersions: [v1], resources: [jobs], operations: [CREATE], scope: Namespaced }
  condition: of-agones
  when:
    - |-
      (request.operation == 'DELETE'
        ? oldObject.metadata.name.endsWith('.agones.dev') && {{ $notDeleting }}
        : 'helm-hook-cleanup' in [object.metadata.?name.orValue(''), object.?spec.?template.?spec.?serviceAccountName.orValue('')])

- name: drains
  rule: drain
  about: Moves idle servers off a node that is being drained, and denies deleting a Node that runs a match.
  except: [{{ $own }}, kube-system]
  rules:
    # An Eviction has none of its pod's labels, so no objectSelector can narrow this.
    - { apiGroups: [''], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced }
    - { apiGroups: [''], apiVersions: [v1], resources: [nodes], operations: [DELETE], scope: Cluster }
  condition: evicts-or-is-not-exempt
  when:
    - {{ include "guard.anyOf" (list "request.operation == 'CREATE'" (printf "(%s)" (replace "\n" "\n  " $notExemptFromHosts))) | toJson }}

- name: pods
  rule: pod
  about: Denies deleting a match's pod.
  except: [{{ $own }}]
  objectSelector:
    matchLabels: { agones.dev/role: gameserver }
  rules:
    - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced }
  condition: not-exempt
  when:
    - {{ toJson $notController }}
    - {{ toJson $notDeleting }}
    - {{ toJson $notExemptFromHosts }}

- name: accounts
  rule: pod
  about: Denies deleting what a match's pod needs, which is its ServiceAccount, that account's binding, and a world's claim.
  except: [{{ $own }}, kube-system]
  rules:
    - { apiGroups: [''], apiVersions: [v1], resources: [serviceaccounts, persistentvolumeclaims], operations: [DELETE], scope: Namespaced }
    - { apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [rolebindings], operations: [DELETE], scope: Namespaced }
  condition: not-exempt
  when:
    - {{ toJson $notController }}
    - {{ toJson $notExemptFromHosts }}
{{- end }}
