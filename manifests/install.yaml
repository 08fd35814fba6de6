# Rendered from manifests/chart by `npm run manifests`. Change the chart, not this file.
---
apiVersion: v1
kind: Namespace
metadata:
  name: "agones-guard"
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
  namespace: "agones-guard"
spec:
  maxUnavailable: 1
  # A broken guard must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: agones-guard
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
  namespace: "agones-guard"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
rules:
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list"]}
  - {"apiGroups":[""],"resources":["nodes"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["persistentvolumeclaims"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["pods"],"verbs":["get"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resources":["mutatingwebhookconfigurations"],"verbs":["get","list","watch"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingadmissionpolicybindings"],"verbs":["get"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations"],"verbs":["get","list","watch"]}
  - {"apiGroups":["agones.dev"],"resources":["fleets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["agones.dev"],"resources":["gameservers"],"verbs":["get","list"]}
  - {"apiGroups":["agones.dev"],"resources":["gameserversets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apiregistration.k8s.io"],"resources":["apiservices"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps"],"resourceNames":["agones-controller"],"resources":["deployments"],"verbs":["get","list","watch"]}
  - {"apiGroups":["argoproj.io"],"resources":["applications"],"verbs":["get"]}
  - {"apiGroups":["autoscaling.agones.dev"],"resources":["fleetautoscalers"],"verbs":["get","list","watch"]}
  - {"apiGroups":["multicluster.agones.dev"],"resources":["gameserverallocationpolicies"],"verbs":["list","watch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterrolebindings"],"verbs":["list","watch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterroles"],"verbs":["list","watch"]}
  - {"apiGroups":["scheduling.k8s.io"],"resources":["priorityclasses"],"verbs":["list","watch"]}
  # Only while the match rule enforces. The admission policy agones-guard narrows it.
  - {"apiGroups":["agones.dev"],"resources":["gameserversets"],"verbs":["delete","patch"]}
  # Only while the drain rule enforces. The admission policy agones-guard narrows it.
  - {"apiGroups":["agones.dev"],"resources":["gameservers"],"verbs":["delete"]}
  - apiGroups: ['']
    resources: [events]
    verbs: [create, patch]
  - apiGroups: [admissionregistration.k8s.io]
    resources: [validatingwebhookconfigurations, mutatingwebhookconfigurations]
    resourceNames: [agones-guard]
    verbs: [patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: agones-guard
subjects:
  - kind: ServiceAccount
    name: agones-guard
    namespace: "agones-guard"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
  namespace: "agones-guard"
rules:
  - apiGroups: ['']
    resources: [secrets]
    resourceNames: [agones-guard-tls]
    verbs: [get, create, patch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
  namespace: "agones-guard"
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: Role
  name: agones-guard
subjects:
  - kind: ServiceAccount
    name: agones-guard
    namespace: "agones-guard"
---
apiVersion: v1
kind: Service
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
  namespace: "agones-guard"
spec:
  selector:
    app.kubernetes.io/name: agones-guard
  ports:
    - name: https
      port: 443
      targetPort: https
    - name: ops
      port: 8080
      targetPort: ops
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
  namespace: "agones-guard"
spec:
  replicas: 2
  strategy:
    type: RollingUpdate
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  selector:
    matchLabels:
      app.kubernetes.io/name: agones-guard
  template:
    metadata:
      labels:
        app.kubernetes.io/name: agones-guard
        app.kubernetes.io/version: 0.5.0
    spec:
      serviceAccountName: agones-guard
      # Otherwise the kubelet puts tcp://... in AGONES_GUARD_PORT.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 30
      securityContext: {"runAsGroup":1000,"runAsNonRoot":true,"runAsUser":1000,"seccompProfile":{"type":"RuntimeDefault"}}
      # Zones are left to the affinity: the scheduler ignores every such constraint on a node that lacks one's key.
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          matchLabelKeys: [pod-template-hash]
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: agones-guard
      affinity: {"podAntiAffinity":{"preferredDuringSchedulingIgnoredDuringExecution":[{"podAffinityTerm":{"labelSelector":{"matchLabels":{"app.kubernetes.io/name":"agones-guard"}},"matchLabelKeys":["pod-template-hash"],"topologyKey":"kubernetes.io/hostname"},"weight":100},{"podAffinityTerm":{"labelSelector":{"matchLabels":{"app.kubernetes.io/name":"agones-guard"}},"matchLabelKeys":["pod-template-hash"],"topologyKey":"topology.kubernetes.io/zone"},"weight":50}]}}
      containers:
        - name: agones-guard
          image: "agones-guard:0.5.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --mode=enforce
            - --own-namespace=agones-guard
            - --agones-namespace=agones-system
          ports:
            - name: https
              containerPort: 10250
            - name: ops
              containerPort: 8080
          startupProbe:
            httpGet: { path: /healthz, port: ops }
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: { path: /readyz, port: ops }
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          livenessProbe:
            httpGet: { path: /healthz, port: ops }
            periodSeconds: 10
            timeoutSeconds: 5
          resources:
            limits:
              cpu: "1"
              memory: 512Mi
            requests:
              cpu: 100m
              memory: 160Mi
          securityContext: {"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]},"readOnlyRootFilesystem":true}
---
# A writer keeps its seat while the guard judges it. In the writers' priority level, the guard's reads
# would queue behind the very writes that wait for them.
apiVersion: flowcontrol.apiserver.k8s.io/v1
kind: FlowSchema
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
spec:
  priorityLevelConfiguration:
    name: workload-high
  matchingPrecedence: 1000
  distinguisherMethod:
    type: ByUser
  rules:
    - subjects:
        - kind: ServiceAccount
          serviceAccount:
            name: agones-guard
            namespace: "agones-guard"
      resourceRules:
        - apiGroups: ['*']
          resources: ['*']
          verbs: ['*']
          namespaces: ['*']
          clusterScope: true
---
# Narrows the guard's own rights, since RBAC cannot tell an idle server from a match, or one field from another.
# It holds even against someone who has the guard's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [agones.dev], apiVersions: ['*'], resources: [gameservers], operations: [DELETE] }
      - { apiGroups: [agones.dev], apiVersions: ['*'], resources: [gameserversets], operations: [UPDATE, DELETE] }
  matchConditions:
    - name: by-the-guard
      expression: request.userInfo.username == 'system:serviceaccount:agones-guard:agones-guard'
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
        !(oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved'])
      message: agones-guard may not delete a GameServer that has a match in progress
      reason: Forbidden
    - expression: |-
        request.resource.resource != 'gameserversets' || request.operation != 'DELETE'
        || oldObject.?spec.?replicas.orValue(0) + oldObject.?status.?replicas.orValue(0) == 0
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
    # Other labels may change, since another admission controller may add its own.
    - expression: |-
        request.operation != 'UPDATE'
        || [object, oldObject].all(set, set.metadata.?labels.orValue({}).all(key,
          object.metadata.?labels[?key] == oldObject.metadata.?labels[?key]
          || (key in variables.marks.labels
            ? object.metadata.?labels[?key].orValue('') == variables.marks.labels[key]
            : !key.matches('^(agones-guard|([^/]+[.])?agones[.]dev)/'))))
      message: agones-guard may not change the labels that Agones and the guard keep on a GameServerSet
      reason: Forbidden
    # Other annotations may change, since another admission controller may add its own.
    - expression: |-
        request.operation != 'UPDATE'
        || [object, oldObject].all(set, set.metadata.?annotations.orValue({}).all(key,
          object.metadata.?annotations[?key] == oldObject.metadata.?annotations[?key]
          || (key in variables.marks.annotations
            ? object.metadata.?annotations[?key].orValue('') == variables.marks.annotations[key]
            : !key.matches('^(agones-guard|([^/]+[.])?agones[.]dev)/'))))
      message: agones-guard may not change the annotations that Agones and the guard keep on a GameServerSet
      reason: Forbidden
---
# The API server applies this by itself, so it holds a deleted owner's matches while the guard is down too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: 0.5.0
  name: agones-guard-matches
spec:
  # An error in it must not stop the garbage collector.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - { apiGroups: [agones.dev], apiVersions: ['*'], resources: [gameservers], operations: [DELETE] }
  matchConditions:
    - name: by-the-collector
      expression: |-
        (request.userInfo.username == "system:kube-controller-manager"
          || request.userInfo.username == "system:serviceaccount:kube-system:generic-garbage-collector")
  validations:
    - expression: |-
        !(oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved'])
        || has(oldObject.metadata.deletionTimestamp) || has(namespaceObject.metadata.deletionTimestamp)
        || oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'
        || namespaceObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'
      message: agones-guard keeps a GameServer from the garbage collector until its match has ended
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
spec:
  policyName: agones-guard
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: 0.5.0
  name: agones-guard-matches
spec:
  policyName: agones-guard-matches
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard"]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
  annotations:
    # Otherwise AKS rewrites the selectors, and every later upgrade conflicts with that.
    admissions.enforcer/disabled: "true"
webhooks:
  # Lets a deploy land with the autoscaler's count, on a Fleet that has opted in.
  # While the guard is down, these requests pass.
  - name: keep.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Ignore
    # A later webhook may set the count.
    reinvocationPolicy: IfNeeded
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /mutate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard"]
    rules:
      - {"apiGroups":["agones.dev"],"apiVersions":["v1"],"operations":["UPDATE"],"resources":["fleets"],"scope":"Namespaced"}
    matchConditions:
      - name: count-may-be-kept
        expression: |-
          request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller'
          && object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
          && [object, oldObject].exists(fleet,
            fleet.metadata.?annotations[?'agones-guard/keep-replicas'].orValue('').trim().lowerAscii() == 'true')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.5.0"
  annotations:
    # Otherwise AKS rewrites the selectors, and every later upgrade conflicts with that.
    admissions.enforcer/disabled: "true"
webhooks:
  # Denies deleting a namespace that Agones or its games depend on.
  # While the guard is down, these requests pass.
  - name: namespaces.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Ignore
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard","kube-system"]
    rules:
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["DELETE"],"resources":["namespaces"],"scope":"Cluster"}
    matchConditions:
      - name: not-terminating
        expression: |-
          !has(oldObject.metadata.deletionTimestamp)
          && !(request.resource.resource == 'namespaces'
            && oldObject.metadata.name == 'agones-system'
            && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
  # The same for Agones's own namespace.
  # While the guard is down, the API server REFUSES these requests.
  - name: required-namespaces.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Fail
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard","kube-system"]
    rules:
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["DELETE"],"resources":["namespaces"],"scope":"Cluster"}
    matchConditions:
      - name: not-terminating
        expression: |-
          !has(oldObject.metadata.deletionTimestamp)
          && (request.resource.resource == 'namespaces'
            && oldObject.metadata.name == 'agones-system'
            && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
  # Denies changing a Fleet's replicas while a FleetAutoscaler owns that count.
  # While the guard is down, these requests pass.
  - name: fleets.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Ignore
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard"]
    rules:
      - {"apiGroups":["agones.dev"],"apiVersions":["v1"],"operations":["UPDATE"],"resources":["fleets","fleets/scale"],"scope":"Namespaced"}
    matchConditions:
      - name: not-the-controller
        expression: |-
          request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller'
          && object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
  # Denies deleting a GameServer or a set in a match, and a Fleet that is locked or hosts a saved world.
  # While the guard is down, these requests pass.
  - name: matches.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Ignore
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard"]
    rules:
      - {"apiGroups":["agones.dev"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["fleets","gameservers"],"scope":"Namespaced"}
      - {"apiGroups":["agones.dev"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["gameserversets"],"scope":"Namespaced"}
    matchConditions:
      - name: has-a-match-or-a-lock
        expression: |-
          request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller'
          && !(request.userInfo.username == "system:kube-controller-manager"
            || request.userInfo.username == "system:serviceaccount:kube-system:generic-garbage-collector"
            || request.userInfo.username == "system:serviceaccount:kube-system:namespace-controller")
          && !has(oldObject.metadata.deletionTimestamp)
          && (oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved']
            || oldObject.?status.?allocatedReplicas.orValue(0) + oldObject.?status.?reservedReplicas.orValue(0) > 0
            || (request.resource.resource == 'fleets'
              && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'false'))
          && !(((request.resource.resource == 'gameservers'
                && oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved'])
              || (request.resource.resource == 'fleets'
                && oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'false'))
            && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
  # The same for a match's GameServer, and for a locked Fleet.
  # While the guard is down, the API server REFUSES these requests.
  - name: required-matches.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Fail
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard"]
    rules:
      - {"apiGroups":["agones.dev"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["fleets","gameservers"],"scope":"Namespaced"}
    matchConditions:
      - name: has-a-match-or-a-lock
        expression: |-
          request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller'
          && !(request.userInfo.username == "system:kube-controller-manager"
            || request.userInfo.username == "system:serviceaccount:kube-system:generic-garbage-collector"
            || request.userInfo.username == "system:serviceaccount:kube-system:namespace-controller")
          && !has(oldObject.metadata.deletionTimestamp)
          && (oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved']
            || oldObject.?status.?allocatedReplicas.orValue(0) + oldObject.?status.?reservedReplicas.orValue(0) > 0
            || (request.resource.resource == 'fleets'
              && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'false'))
          && (((request.resource.resource == 'gameservers'
                && oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved'])
              || (request.resource.resource == 'fleets'
                && oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'false'))
            && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
  # When the garbage collector comes for a deleted Fleet's set, has that set drain instead.
  # While the guard is down, these requests pass.
  - name: releases.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Ignore
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard"]
    rules:
      - {"apiGroups":["agones.dev"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["gameserversets"],"scope":"Namespaced"}
    matchConditions:
      - name: collector-takes-servers
        expression: |-
          (request.userInfo.username == "system:kube-controller-manager"
            || request.userInfo.username == "system:serviceaccount:kube-system:generic-garbage-collector")
          && !has(oldObject.metadata.deletionTimestamp)
          && (!(oldObject.?spec.?replicas.orValue(0) + oldObject.?status.?replicas.orValue(0) == 0)
            || 'agones-guard/draining' in oldObject.metadata.?labels.orValue({}))
          && !(request.resource.resource == 'gameserversets'
            && (oldObject.?status.?allocatedReplicas.orValue(0) > 0
              || oldObject.?status.?reservedReplicas.orValue(0) > 0)
            && !(oldObject.?spec.?template.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true')
            && request.?options.?preconditions.?uid.hasValue()
            && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
  # The same for a set that shows a match. The set then waits, and the guard releases it when it is back.
  # While the guard is down, the API server REFUSES these requests.
  - name: required-releases.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Fail
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard"]
    rules:
      - {"apiGroups":["agones.dev"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["gameserversets"],"scope":"Namespaced"}
    matchConditions:
      - name: collector-takes-servers
        expression: |-
          (request.userInfo.username == "system:kube-controller-manager"
            || request.userInfo.username == "system:serviceaccount:kube-system:generic-garbage-collector")
          && !has(oldObject.metadata.deletionTimestamp)
          && (!(oldObject.?spec.?replicas.orValue(0) + oldObject.?status.?replicas.orValue(0) == 0)
            || 'agones-guard/draining' in oldObject.metadata.?labels.orValue({}))
          && (request.resource.resource == 'gameserversets'
            && (oldObject.?status.?allocatedReplicas.orValue(0) > 0
              || oldObject.?status.?reservedReplicas.orValue(0) > 0)
            && !(oldObject.?spec.?template.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true')
            && request.?options.?preconditions.?uid.hasValue()
            && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
  # Denies creating a second game on the save of a world that is being played.
  # While the guard is down, these requests pass.
  - name: worlds.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Ignore
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard"]
    objectSelector: {"matchExpressions":[{"key":"agones.dev/fleet","operator":"DoesNotExist"},{"key":"agones.dev/gameserverset","operator":"DoesNotExist"}]}
    rules:
      - {"apiGroups":["agones.dev"],"apiVersions":["v1"],"operations":["CREATE"],"resources":["fleets","gameserversets","gameservers"],"scope":"Namespaced"}
    matchConditions:
      - name: names-a-claim
        expression: |-
          (object.?spec.?template.?spec.?volumes.orValue([]).exists(volume, has(volume.persistentVolumeClaim))
            || object.?spec.?template.?spec.?template.?spec.?volumes.orValue([]).exists(volume, has(volume.persistentVolumeClaim)))
          && !(request.userInfo.username == "system:kube-controller-manager"
            || request.userInfo.username == "system:serviceaccount:kube-system:generic-garbage-collector"
            || request.userInfo.username == "system:serviceaccount:kube-system:namespace-controller")
  # Denies uninstalling Agones while a GameServer exists. That ends every namespace's games, so it has no selector.
  # While the guard is down, these requests pass.
  - name: uninstall.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Ignore
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    rules:
      - {"apiGroups":["apiextensions.k8s.io"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["customresourcedefinitions"],"scope":"Cluster"}
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["serviceaccounts"],"scope":"Namespaced"}
      - {"apiGroups":["batch"],"apiVersions":["v1"],"operations":["CREATE"],"resources":["jobs"],"scope":"Namespaced"}
    matchConditions:
      - name: of-agones
        expression: |-
          (request.operation == 'DELETE'
            ? oldObject.metadata.name.endsWith('.agones.dev') && !has(oldObject.metadata.deletionTimestamp)
            : 'helm-hook-cleanup' in [object.metadata.?name.orValue(''), object.?spec.?template.?spec.?serviceAccountName.orValue('')])
          && !(request.resource.resource == 'customresourcedefinitions'
            && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
  # The same for deleting a CRD of Agones.
  # While the guard is down, the API server REFUSES these requests.
  - name: required-uninstall.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Fail
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    rules:
      - {"apiGroups":["apiextensions.k8s.io"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["customresourcedefinitions"],"scope":"Cluster"}
    matchConditions:
      - name: of-agones
        expression: |-
          (request.operation == 'DELETE'
            ? oldObject.metadata.name.endsWith('.agones.dev') && !has(oldObject.metadata.deletionTimestamp)
            : 'helm-hook-cleanup' in [object.metadata.?name.orValue(''), object.?spec.?template.?spec.?serviceAccountName.orValue('')])
          && (request.resource.resource == 'customresourcedefinitions'
            && !(oldObject.?metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'true'))
  # Moves idle servers off a node that is being drained, and denies deleting a Node that runs a match.
  # While the guard is down, these requests pass.
  - name: drains.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Ignore
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard","kube-system"]
    rules:
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["pods/eviction"],"scope":"Namespaced"}
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["DELETE"],"resources":["nodes"],"scope":"Cluster"}
    matchConditions:
      - name: evicts-or-is-not-exempt
        expression: |-
          (request.operation == 'CREATE'
            || ((!(request.userInfo.username == "system:kube-controller-manager"
                  || request.userInfo.username == "system:kube-scheduler"
                  || request.userInfo.username.startsWith("system:node:")
                  || request.userInfo.username.startsWith("system:serviceaccount:kube-system:")
                  || request.userInfo.username.endsWith(":karpenter"))
                || (request.userInfo.username == "system:serviceaccount:kube-system:argocd-manager"
                  || request.userInfo.username.endsWith("application-controller")
                  || request.userInfo.username.startsWith("system:serviceaccount:kube-system:helm-")
                  || request.userInfo.username == "system:serviceaccount:kube-system:lke-admin"
                  || request.userInfo.username == "system:serviceaccount:kube-system:kubeconfig-sa"))
              && (!(request.userInfo.username.startsWith("system:")
                  || request.userInfo.username == "eks:node-manager"
                  || request.userInfo.username == "eks:managed"
                  || request.userInfo.username == "aksService"
                  || request.userInfo.username == "hcpService")
                || (request.userInfo.username == "system:admin"
                  || request.userInfo.username.startsWith("system:serviceaccount:")))))
  # Denies deleting a match's pod.
  # While the guard is down, these requests pass.
  - name: pods.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Ignore
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard"]
    objectSelector: {"matchLabels":{"agones.dev/role":"gameserver"}}
    rules:
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["DELETE"],"resources":["pods"],"scope":"Namespaced"}
    matchConditions:
      - name: not-exempt
        expression: |-
          request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller'
          && !has(oldObject.metadata.deletionTimestamp)
          && (!(request.userInfo.username == "system:kube-controller-manager"
              || request.userInfo.username == "system:kube-scheduler"
              || request.userInfo.username.startsWith("system:node:")
              || request.userInfo.username.startsWith("system:serviceaccount:kube-system:")
              || request.userInfo.username.endsWith(":karpenter"))
            || (request.userInfo.username == "system:serviceaccount:kube-system:argocd-manager"
              || request.userInfo.username.endsWith("application-controller")
              || request.userInfo.username.startsWith("system:serviceaccount:kube-system:helm-")
              || request.userInfo.username == "system:serviceaccount:kube-system:lke-admin"
              || request.userInfo.username == "system:serviceaccount:kube-system:kubeconfig-sa"))
          && (!(request.userInfo.username.startsWith("system:")
              || request.userInfo.username == "eks:node-manager"
              || request.userInfo.username == "eks:managed"
              || request.userInfo.username == "aksService"
              || request.userInfo.username == "hcpService")
            || (request.userInfo.username == "system:admin"
              || request.userInfo.username.startsWith("system:serviceaccount:")))
  # Denies deleting what a match's pod needs, which is its ServiceAccount, that account's binding, and a world's claim.
  # While the guard is down, these requests pass.
  - name: accounts.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    failurePolicy: Ignore
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          operator: NotIn
          values: ["agones-guard","kube-system"]
    rules:
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["DELETE"],"resources":["serviceaccounts","persistentvolumeclaims"],"scope":"Namespaced"}
      - {"apiGroups":["rbac.authorization.k8s.io"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["rolebindings"],"scope":"Namespaced"}
    matchConditions:
      - name: not-exempt
        expression: |-
          request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller'
          && (!(request.userInfo.username == "system:kube-controller-manager"
              || request.userInfo.username == "system:kube-scheduler"
              || request.userInfo.username.startsWith("system:node:")
              || request.userInfo.username.startsWith("system:serviceaccount:kube-system:")
              || request.userInfo.username.endsWith(":karpenter"))
            || (request.userInfo.username == "system:serviceaccount:kube-system:argocd-manager"
              || request.userInfo.username.endsWith("application-controller")
              || request.userInfo.username.startsWith("system:serviceaccount:kube-system:helm-")
              || request.userInfo.username == "system:serviceaccount:kube-system:lke-admin"
              || request.userInfo.username == "system:serviceaccount:kube-system:kubeconfig-sa"))
          && (!(request.userInfo.username.startsWith("system:")
              || request.userInfo.username == "eks:node-manager"
              || request.userInfo.username == "eks:managed"
              || request.userInfo.username == "aksService"
              || request.userInfo.username == "hcpService")
            || (request.userInfo.username == "system:admin"
              || request.userInfo.username.startsWith("system:serviceaccount:")))
