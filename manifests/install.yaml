# Rendered from manifests/chart by `npm run manifests`. Change the chart, not this file.
---
apiVersion: v1
kind: Namespace
metadata:
  name: "agones-guard"
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.4.0"
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.4.0"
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
    app.kubernetes.io/version: "0.4.0"
  namespace: "agones-guard"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.4.0"
rules:
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get","list"]}
  - {"apiGroups":[""],"resources":["nodes"],"verbs":["get"]}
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
    app.kubernetes.io/version: "0.4.0"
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
    app.kubernetes.io/version: "0.4.0"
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
    app.kubernetes.io/version: "0.4.0"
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
    app.kubernetes.io/version: "0.4.0"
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
    app.kubernetes.io/version: "0.4.0"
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
        app.kubernetes.io/version: 0.4.0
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
          image: "agones-guard:0.4.0"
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
    app.kubernetes.io/version: "0.4.0"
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
# RBAC cannot tell an idle server from a match. This holds even against someone who has the guard's token.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.4.0"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - { apiGroups: [agones.dev], apiVersions: ['*'], resources: [gameservers], operations: [DELETE] }
      - { apiGroups: [agones.dev], apiVersions: ['*'], resources: [gameserversets], operations: [UPDATE, DELETE] }
  matchConditions:
    - name: by-the-guard
      expression: request.userInfo.username == 'system:serviceaccount:agones-guard:agones-guard'
  validations:
    - expression: >-
        !(oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved'])
      message: agones-guard may not delete a GameServer that has a match in progress
      reason: Forbidden
    - expression: >-
        request.resource.resource != 'gameserversets' || request.operation != 'DELETE' || oldObject.?spec.?replicas.orValue(0) + oldObject.?status.?replicas.orValue(0) == 0
      message: agones-guard may delete a GameServerSet only once it is empty
      reason: Forbidden
    - expression: >-
        request.operation != 'UPDATE'
        || object.?spec.?replicas.orValue(0) == 0 && !has(object.metadata.ownerReferences) && has(oldObject.metadata.ownerReferences)
      message: agones-guard may change a GameServerSet only to take its owner away and scale it to 0
      reason: Forbidden
---
# The API server applies this by itself, so it holds a deleted owner's matches while the guard is down too.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: 0.4.0
  name: agones-guard-matches
spec:
  # An error in it must not stop the garbage collector.
  failurePolicy: Ignore
  matchConstraints:
    resourceRules:
      - { apiGroups: [agones.dev], apiVersions: ['*'], resources: [gameservers], operations: [DELETE] }
  matchConditions:
    - name: by-the-collector
      expression: >-
        (request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:generic-garbage-collector"])
  validations:
    - expression: >-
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
    app.kubernetes.io/version: "0.4.0"
spec:
  policyName: agones-guard
  validationActions: [Deny]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: 0.4.0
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
    app.kubernetes.io/version: "0.4.0"
  annotations:
    # Otherwise AKS rewrites the selectors, and every later upgrade conflicts with that.
    admissions.enforcer/disabled: "true"
webhooks:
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
        expression: >-
          request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller' && object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0) && [object, oldObject].exists(fleet, fleet.metadata.?annotations[?'agones-guard/keep-replicas'].orValue('').trim().lowerAscii() == 'true')
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.4.0"
  annotations:
    # Otherwise AKS rewrites the selectors, and every later upgrade conflicts with that.
    admissions.enforcer/disabled: "true"
webhooks:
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
        expression: >-
          (!has(oldObject.metadata.deletionTimestamp))
          && !((oldObject.metadata.name == 'agones-system') && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() != 'true' && !(false))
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
        expression: >-
          (!has(oldObject.metadata.deletionTimestamp))
          && ((oldObject.metadata.name == 'agones-system') && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() != 'true' && !(false))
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
        expression: >-
          request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller' && object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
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
        expression: >-
          (request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller' && !(request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:generic-garbage-collector","system:serviceaccount:kube-system:namespace-controller"]) && !has(oldObject.metadata.deletionTimestamp) && (oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved'] || request.resource.resource == 'fleets' && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'false' || oldObject.?status.?allocatedReplicas.orValue(0) + oldObject.?status.?reservedReplicas.orValue(0) > 0))
          && !((request.resource.resource == 'gameservers' || request.resource.resource == 'fleets' && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'false') && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() != 'true' && !(false))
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
        expression: >-
          (request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller' && !(request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:generic-garbage-collector","system:serviceaccount:kube-system:namespace-controller"]) && !has(oldObject.metadata.deletionTimestamp) && (oldObject.?status.?state.orValue('') in ['Allocated', 'Reserved'] || request.resource.resource == 'fleets' && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'false' || oldObject.?status.?allocatedReplicas.orValue(0) + oldObject.?status.?reservedReplicas.orValue(0) > 0))
          && ((request.resource.resource == 'gameservers' || request.resource.resource == 'fleets' && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() == 'false') && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() != 'true' && !(false))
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
        expression: >-
          (request.userInfo.username in ["system:kube-controller-manager","system:serviceaccount:kube-system:generic-garbage-collector"]) && !has(oldObject.metadata.deletionTimestamp) && (!(oldObject.?spec.?replicas.orValue(0) + oldObject.?status.?replicas.orValue(0) == 0) || 'agones-guard/draining' in oldObject.metadata.?labels.orValue({}))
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
        expression: >-
          (request.operation == 'DELETE' ? oldObject.metadata.name.endsWith('.agones.dev') : 'helm-hook-cleanup' in [object.metadata.?name.orValue(''), object.?spec.?template.?spec.?serviceAccountName.orValue('')])
          && !((request.operation == 'DELETE' && !has(oldObject.metadata.deletionTimestamp)) && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() != 'true' && !(false))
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
        expression: >-
          (request.operation == 'DELETE' ? oldObject.metadata.name.endsWith('.agones.dev') : 'helm-hook-cleanup' in [object.metadata.?name.orValue(''), object.?spec.?template.?spec.?serviceAccountName.orValue('')])
          && ((request.operation == 'DELETE' && !has(oldObject.metadata.deletionTimestamp)) && oldObject.metadata.?annotations[?'agones-guard/allow-deletion'].orValue('').trim().lowerAscii() != 'true' && !(false))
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
        expression: >-
          request.operation == 'CREATE' || !((request.userInfo.username in ["system:kube-controller-manager","system:kube-scheduler"] || request.userInfo.username.startsWith("system:node:") || request.userInfo.username.startsWith("system:serviceaccount:kube-system:")) && !(request.userInfo.username in ["system:serviceaccount:kube-system:argocd-manager"]) || (request.userInfo.username in ["eks:node-manager","aksService","hcpService"] || request.userInfo.username.startsWith("system:")) && !(request.userInfo.username in ["system:admin"] || request.userInfo.username.startsWith("system:serviceaccount:")) || (false))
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
        expression: >-
          request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller' && !has(oldObject.metadata.deletionTimestamp) && !((request.userInfo.username in ["system:kube-controller-manager","system:kube-scheduler"] || request.userInfo.username.startsWith("system:node:") || request.userInfo.username.startsWith("system:serviceaccount:kube-system:")) && !(request.userInfo.username in ["system:serviceaccount:kube-system:argocd-manager"]) || (request.userInfo.username in ["eks:node-manager","aksService","hcpService"] || request.userInfo.username.startsWith("system:")) && !(request.userInfo.username in ["system:admin"] || request.userInfo.username.startsWith("system:serviceaccount:")) || (false))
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
      - {"apiGroups":[""],"apiVersions":["v1"],"operations":["DELETE"],"resources":["serviceaccounts"],"scope":"Namespaced"}
      - {"apiGroups":["rbac.authorization.k8s.io"],"apiVersions":["v1"],"operations":["DELETE"],"resources":["rolebindings"],"scope":"Namespaced"}
    matchConditions:
      - name: not-exempt
        expression: >-
          request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller' && !((request.userInfo.username in ["system:kube-controller-manager","system:kube-scheduler"] || request.userInfo.username.startsWith("system:node:") || request.userInfo.username.startsWith("system:serviceaccount:kube-system:")) && !(request.userInfo.username in ["system:serviceaccount:kube-system:argocd-manager"]) || (request.userInfo.username in ["eks:node-manager","aksService","hcpService"] || request.userInfo.username.startsWith("system:")) && !(request.userInfo.username in ["system:admin"] || request.userInfo.username.startsWith("system:serviceaccount:")) || (false))
