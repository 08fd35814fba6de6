{{/*
One entry for each rule in src/rules/index.ts, which a test holds it to. The webhooks, the ClusterRole, the
mode flags and the notes are made from this list.
*/}}
{{- define "guard.rules" -}}
{{- $controller := printf "system:serviceaccount:%s:%s" .Values.controllerAccount.namespace .Values.controllerAccount.name }}
{{- $exempt := concat (list "system:kube-controller-manager" "system:kube-scheduler") (.Values.exemptUsers | default list) | toJson }}
- name: namespace
  covers: Namespace deletions
  exceptNamespaces: [{{ .Release.Namespace | quote }}, kube-system]
  webhooks:
    - name: namespaces.agones-guard.internal
      failurePolicy: {{ ternary "Fail" "Ignore" .Values.strict }}
      rules:
        - { apiGroups: [''], apiVersions: [v1], resources: [namespaces], operations: [DELETE], scope: Cluster }
      matchConditions:
        - name: not-terminating
          expression: '!has(oldObject.metadata.deletionTimestamp)'
  reads:
    - apiGroups: [admissionregistration.k8s.io]
      resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
      verbs: [get, list, watch]
    - { apiGroups: [apiregistration.k8s.io], resources: [apiservices], verbs: [get, list, watch] }
    - { apiGroups: [apiextensions.k8s.io], resources: [customresourcedefinitions], verbs: [get, list, watch] }
    - { apiGroups: [apps], resources: [deployments], resourceNames: [agones-controller], verbs: [get, list, watch] }
    - { apiGroups: [''], resources: [namespaces], verbs: [get] }
    - { apiGroups: [agones.dev], resources: [gameservers], verbs: [get, list] }
    - { apiGroups: [agones.dev], resources: [gameserversets], verbs: [list] }
    - { apiGroups: [agones.dev], resources: [fleets], verbs: [list, watch] }
    - { apiGroups: [autoscaling.agones.dev], resources: [fleetautoscalers], verbs: [list, watch] }
    - { apiGroups: [multicluster.agones.dev], resources: [gameserverallocationpolicies], verbs: [list, watch] }
    - { apiGroups: [rbac.authorization.k8s.io], resources: [clusterroles, clusterrolebindings], verbs: [list, watch] }
    - { apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch] }

- name: fleet
  covers: Fleet writes
  exceptNamespaces: [{{ .Release.Namespace | quote }}]
  webhooks:
    - name: fleets.agones-guard.internal
      failurePolicy: Ignore
      rules:
        - { apiGroups: [agones.dev], apiVersions: [v1], resources: [fleets, fleets/scale], operations: [UPDATE], scope: Namespaced }
      matchConditions:
        - name: not-the-controller
          expression: request.userInfo.username != '{{ $controller }}'
        - name: count-changes
          expression: object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
  mutations:
    - name: keep.agones-guard.internal
      failurePolicy: Ignore
      # A later webhook may set the count.
      reinvocationPolicy: IfNeeded
      rules:
        - { apiGroups: [agones.dev], apiVersions: [v1], resources: [fleets], operations: [UPDATE], scope: Namespaced }
      matchConditions:
        - name: count-is-to-be-kept
          expression: >-
            object.metadata.?annotations[?'agones-guard/keep-replicas']
            .or(oldObject.metadata.?annotations[?'agones-guard/keep-replicas']).orValue('').trim().lowerAscii()
            {{ if .Values.keepReplicas }}!= 'false'{{ else }}== 'true'{{ end }}
            && request.userInfo.username != '{{ $controller }}'
            && object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
  reads:
    - { apiGroups: [autoscaling.agones.dev], resources: [fleetautoscalers], verbs: [get, list, watch] }
    - { apiGroups: [agones.dev], resources: [fleets], verbs: [get] }
    - { apiGroups: [apps], resources: [deployments], resourceNames: [agones-controller], verbs: [get, list, watch] }

- name: match
  covers: Fleet and GameServer deletions
  optIn: true
  exceptNamespaces: [{{ .Release.Namespace | quote }}]
  webhooks:
    {{- /* With strictMatches, each deletion goes to one of the two, so that it is judged once. */}}
    {{- range $strict := ternary (list false true) (list false) (.Values.strictMatches | default false) }}
    - name: {{ ternary "strict-matches" "matches" $strict }}.agones-guard.internal
      failurePolicy: {{ ternary "Fail" "Ignore" $strict }}
      rules:
        - { apiGroups: [agones.dev], apiVersions: [v1], resources: [fleets, gameserversets, gameservers], operations: [DELETE], scope: Namespaced }
      matchConditions:
        # One expression, so that the controller's deletions stop at its first term.
        - name: could-end-a-match
          expression: >-
            !(request.userInfo.username in ['{{ $controller }}', 'system:kube-controller-manager',
            'system:serviceaccount:kube-system:generic-garbage-collector',
            'system:serviceaccount:kube-system:namespace-controller'])
            && !has(oldObject.metadata.deletionTimestamp)
            && (request.resource.resource != 'gameservers'
            || oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved']
            && (!request.userInfo.username.startsWith('system:serviceaccount:')
            || request.userInfo.username.endsWith(':helm-hook-cleanup')
            || !oldObject.metadata.?ownerReferences.orValue([]).exists(owner, owner.kind == 'GameServerSet')
            && (['helm.toolkit.fluxcd.io/name', 'kustomize.toolkit.fluxcd.io/name', 'argocd.argoproj.io/instance',
            'app.kubernetes.io/instance'].exists(key, key in oldObject.metadata.?labels.orValue({}))
            || ['argocd.argoproj.io/tracking-id', 'meta.helm.sh/release-name']
            .exists(key, key in oldObject.metadata.?annotations.orValue({})))))
        {{- if $.Values.strictMatches }}
        - name: {{ ternary "shows-a-match" "shows-no-match" $strict }}
          expression: >-
            {{ ternary "" "!" $strict }}(oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() != 'true'
            && (request.resource.resource == 'gameservers'
            || oldObject.?status.?allocatedReplicas.orValue(0) + oldObject.?status.?reservedReplicas.orValue(0) > 0
            && !(has(request.options) && request.options != null
            && (request.options.?propagationPolicy.orValue('') == 'Orphan' || request.options.?orphanDependents.orValue(false) == true))))
        {{- end }}
    {{- end }}
  reads:
    - { apiGroups: [agones.dev], resources: [gameservers], verbs: [get, list] }
    - { apiGroups: [agones.dev], resources: [gameserversets], verbs: [list] }
    - { apiGroups: [agones.dev], resources: [fleets], verbs: [get] }
    - { apiGroups: [''], resources: [namespaces], verbs: [get] }
    - { apiGroups: [autoscaling.agones.dev], resources: [fleetautoscalers], verbs: [list, watch] }
    - { apiGroups: [apps], resources: [deployments], resourceNames: [agones-controller], verbs: [get, list, watch] }

# No selector: removing Agones ends the games of every namespace. Its order is the namespace rule's, from the same reads.
- name: uninstall
  covers: Uninstalling Agones
  optIn: true
  webhooks:
    - name: uninstall.agones-guard.internal
      failurePolicy: Ignore
      rules:
        - { apiGroups: [apiextensions.k8s.io], apiVersions: [v1], resources: [customresourcedefinitions], operations: [DELETE], scope: Cluster }
        - { apiGroups: [''], apiVersions: [v1], resources: [serviceaccounts], operations: [CREATE], scope: Namespaced }
      matchConditions:
        - name: of-agones
          expression: >-
            request.operation == 'CREATE' ? object.metadata.name == 'helm-hook-cleanup'
            : oldObject.metadata.name.endsWith('.agones.dev')
  reads: []

- name: drain
  covers: Node drains and Node deletions
  optIn: true
  exceptNamespaces: [{{ .Release.Namespace | quote }}]
  webhooks:
    - name: drains.agones-guard.internal
      failurePolicy: Ignore
      rules:
        # An Eviction has none of its pod's labels, so no objectSelector can narrow this.
        - { apiGroups: [''], apiVersions: [v1], resources: [pods/eviction], operations: [CREATE], scope: Namespaced }
        - { apiGroups: [''], apiVersions: [v1], resources: [nodes], operations: [DELETE], scope: Cluster }
      matchConditions:
        - name: evicts-or-is-not-exempt
          expression: >-
            request.operation == 'CREATE' || !(request.userInfo.username in {{ $exempt }})
            && !request.userInfo.username.startsWith('system:serviceaccount:kube-system:')
            && (!request.userInfo.username.startsWith('system:') || request.userInfo.username == 'system:admin'
            || request.userInfo.username.startsWith('system:serviceaccount:'))
  reads:
    - { apiGroups: [''], resources: [pods, nodes, namespaces], verbs: [get] }
    - { apiGroups: [agones.dev], resources: [gameservers], verbs: [get, list] }
    - { apiGroups: [agones.dev], resources: [gameserversets], verbs: [list] }
    - { apiGroups: [agones.dev], resources: [fleets], verbs: [get, list, watch] }
    - { apiGroups: [apps], resources: [deployments], resourceNames: [agones-controller], verbs: [list] }
    - { apiGroups: [admissionregistration.k8s.io], resources: [validatingwebhookconfigurations], resourceNames: [agones-guard], verbs: [get] }

- name: pod
  covers: Deletions of game pods and their accounts
  optIn: true
  exceptNamespaces: [{{ .Release.Namespace | quote }}]
  webhooks:
    - name: pods.agones-guard.internal
      failurePolicy: Ignore
      rules:
        - { apiGroups: [''], apiVersions: [v1], resources: [pods], operations: [DELETE], scope: Namespaced }
      objectSelector:
        matchLabels: { agones.dev/role: gameserver }
      matchConditions:
        - name: by-a-person
          expression: >-
            !request.userInfo.username.startsWith('system:serviceaccount:')
            && !request.userInfo.username.startsWith('system:node:')
            && !(request.userInfo.username in {{ $exempt }})
            && !has(oldObject.metadata.deletionTimestamp)
    - name: accounts.agones-guard.internal
      failurePolicy: Ignore
      rules:
        - { apiGroups: [''], apiVersions: [v1], resources: [serviceaccounts], operations: [DELETE], scope: Namespaced }
        - { apiGroups: [rbac.authorization.k8s.io], apiVersions: [v1], resources: [rolebindings], operations: [DELETE], scope: Namespaced }
      matchConditions:
        - name: not-exempt
          expression: >-
            !request.userInfo.username.startsWith('system:serviceaccount:kube-system:')
            && !request.userInfo.username.startsWith('system:node:')
            && request.userInfo.username != '{{ $controller }}'
            && !(request.userInfo.username in {{ $exempt }})
  reads:
    - { apiGroups: [''], resources: [pods, namespaces], verbs: [get] }
    - { apiGroups: [agones.dev], resources: [gameservers], verbs: [get, list] }
    - { apiGroups: [agones.dev], resources: [fleets], verbs: [list, watch] }
    - { apiGroups: [autoscaling.agones.dev], resources: [fleetautoscalers], verbs: [list, watch] }
    - { apiGroups: [apps], resources: [deployments], resourceNames: [agones-controller], verbs: [get, list, watch] }
{{- end }}
