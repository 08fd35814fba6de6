# Rendered from manifests/chart by `npm run manifests`. Change the chart, not this file.
---
apiVersion: v1
kind: Namespace
metadata:
  name: "agones-guard"
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.3.0"
    pod-security.kubernetes.io/enforce: restricted
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
  namespace: "agones-guard"
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.3.0"
rules:
  # What the namespace rule reads.
  - {"apiGroups":["admissionregistration.k8s.io"],"resources":["validatingwebhookconfigurations","mutatingwebhookconfigurations"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apiregistration.k8s.io"],"resources":["apiservices"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apiextensions.k8s.io"],"resources":["customresourcedefinitions"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps"],"resourceNames":["agones-controller"],"resources":["deployments"],"verbs":["get","list","watch"]}
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get"]}
  - {"apiGroups":["agones.dev"],"resources":["gameservers"],"verbs":["get","list"]}
  - {"apiGroups":["agones.dev"],"resources":["gameserversets"],"verbs":["list"]}
  - {"apiGroups":["agones.dev"],"resources":["fleets"],"verbs":["list","watch"]}
  - {"apiGroups":["autoscaling.agones.dev"],"resources":["fleetautoscalers"],"verbs":["list","watch"]}
  - {"apiGroups":["multicluster.agones.dev"],"resources":["gameserverallocationpolicies"],"verbs":["list","watch"]}
  - {"apiGroups":["rbac.authorization.k8s.io"],"resources":["clusterroles","clusterrolebindings"],"verbs":["list","watch"]}
  - {"apiGroups":["scheduling.k8s.io"],"resources":["priorityclasses"],"verbs":["list","watch"]}
  # What the fleet rule reads.
  - {"apiGroups":["autoscaling.agones.dev"],"resources":["fleetautoscalers"],"verbs":["get","list","watch"]}
  - {"apiGroups":["agones.dev"],"resources":["fleets"],"verbs":["get"]}
  - {"apiGroups":["apps"],"resourceNames":["agones-controller"],"resources":["deployments"],"verbs":["get","list","watch"]}
  # What the match rule reads.
  - {"apiGroups":["agones.dev"],"resources":["gameservers"],"verbs":["get","list"]}
  - {"apiGroups":["agones.dev"],"resources":["gameserversets"],"verbs":["list"]}
  - {"apiGroups":["agones.dev"],"resources":["fleets"],"verbs":["get"]}
  - {"apiGroups":[""],"resources":["namespaces"],"verbs":["get"]}
  - {"apiGroups":["autoscaling.agones.dev"],"resources":["fleetautoscalers"],"verbs":["list","watch"]}
  - {"apiGroups":["apps"],"resourceNames":["agones-controller"],"resources":["deployments"],"verbs":["get","list","watch"]}
  # What the drain rule reads.
  - {"apiGroups":[""],"resources":["pods","nodes","namespaces"],"verbs":["get"]}
  - {"apiGroups":["agones.dev"],"resources":["gameservers"],"verbs":["get","list"]}
  - {"apiGroups":["agones.dev"],"resources":["gameserversets"],"verbs":["list"]}
  - {"apiGroups":["agones.dev"],"resources":["fleets"],"verbs":["get","list","watch"]}
  - {"apiGroups":["apps"],"resourceNames":["agones-controller"],"resources":["deployments"],"verbs":["list"]}
  - {"apiGroups":["admissionregistration.k8s.io"],"resourceNames":["agones-guard"],"resources":["validatingwebhookconfigurations"],"verbs":["get"]}
  # What the pod rule reads.
  - {"apiGroups":[""],"resources":["pods","namespaces"],"verbs":["get"]}
  - {"apiGroups":["agones.dev"],"resources":["gameservers"],"verbs":["get","list"]}
  - {"apiGroups":["agones.dev"],"resources":["fleets"],"verbs":["list","watch"]}
  - {"apiGroups":["autoscaling.agones.dev"],"resources":["fleetautoscalers"],"verbs":["list","watch"]}
  - {"apiGroups":["apps"],"resourceNames":["agones-controller"],"resources":["deployments"],"verbs":["get","list","watch"]}
  # What it writes.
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
    app.kubernetes.io/version: "0.3.0"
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
        app.kubernetes.io/version: 0.3.0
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
          image: "agones-guard:0.3.0"
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --mode=enforce
            - --own-namespace=agones-guard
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
    app.kubernetes.io/version: "0.3.0"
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
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.3.0"
  annotations:
    # Otherwise AKS rewrites the selectors, and every later upgrade conflicts with that.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: keep.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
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
    failurePolicy: Ignore
    matchConditions:
    - expression: object.metadata.?annotations[?'agones-guard/keep-replicas'] .or(oldObject.metadata.?annotations[?'agones-guard/keep-replicas']).orValue('').trim().lowerAscii()
        == 'true' && request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller'
        && object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
      name: count-is-to-be-kept
    reinvocationPolicy: IfNeeded
    rules:
    - apiGroups:
      - agones.dev
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - fleets
      scope: Namespaced
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata:
  name: agones-guard
  labels:
    app.kubernetes.io/name: agones-guard
    app.kubernetes.io/version: "0.3.0"
  annotations:
    # Otherwise AKS rewrites the selectors, and every later upgrade conflicts with that.
    admissions.enforcer/disabled: "true"
webhooks:
  - name: namespaces.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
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
    failurePolicy: Ignore
    matchConditions:
    - expression: '!has(oldObject.metadata.deletionTimestamp)'
      name: not-terminating
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - namespaces
      scope: Cluster
  - name: fleets.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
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
    failurePolicy: Ignore
    matchConditions:
    - expression: request.userInfo.username != 'system:serviceaccount:agones-system:agones-controller'
      name: not-the-controller
    - expression: object.?spec.?replicas.orValue(0) != oldObject.?spec.?replicas.orValue(0)
      name: count-changes
    rules:
    - apiGroups:
      - agones.dev
      apiVersions:
      - v1
      operations:
      - UPDATE
      resources:
      - fleets
      - fleets/scale
      scope: Namespaced
  - name: matches.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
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
    failurePolicy: Ignore
    matchConditions:
    - expression: '!(request.userInfo.username in [''system:serviceaccount:agones-system:agones-controller'',
        ''system:kube-controller-manager'', ''system:serviceaccount:kube-system:generic-garbage-collector'',
        ''system:serviceaccount:kube-system:namespace-controller'']) && !has(oldObject.metadata.deletionTimestamp)
        && (request.resource.resource != ''gameservers'' || oldObject.?status.?state.orValue('''')
        in [''Allocated'', ''Reserved''] && (!request.userInfo.username.startsWith(''system:serviceaccount:'')
        || request.userInfo.username.endsWith('':helm-hook-cleanup'') || !oldObject.metadata.?ownerReferences.orValue([]).exists(owner,
        owner.kind == ''GameServerSet'') && ([''helm.toolkit.fluxcd.io/name'', ''kustomize.toolkit.fluxcd.io/name'',
        ''argocd.argoproj.io/instance'', ''app.kubernetes.io/instance''].exists(key, key
        in oldObject.metadata.?labels.orValue({})) || [''argocd.argoproj.io/tracking-id'',
        ''meta.helm.sh/release-name''] .exists(key, key in oldObject.metadata.?annotations.orValue({})))))'
      name: could-end-a-match
    rules:
    - apiGroups:
      - agones.dev
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - fleets
      - gameserversets
      - gameservers
      scope: Namespaced
  - name: uninstall.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
    clientConfig:
      service:
        name: agones-guard
        namespace: "agones-guard"
        path: /validate
        port: 443
    failurePolicy: Ignore
    matchConditions:
    - expression: 'request.operation == ''CREATE'' ? object.metadata.name == ''helm-hook-cleanup''
        : oldObject.metadata.name.endsWith(''.agones.dev'')'
      name: of-agones
    rules:
    - apiGroups:
      - apiextensions.k8s.io
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - customresourcedefinitions
      scope: Cluster
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - serviceaccounts
      scope: Namespaced
  - name: drains.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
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
    failurePolicy: Ignore
    matchConditions:
    - expression: request.operation == 'CREATE' || !(request.userInfo.username in ["system:kube-controller-manager","system:kube-scheduler"])
        && !request.userInfo.username.startsWith('system:serviceaccount:kube-system:')
        && (!request.userInfo.username.startsWith('system:') || request.userInfo.username
        == 'system:admin' || request.userInfo.username.startsWith('system:serviceaccount:'))
      name: evicts-or-is-not-exempt
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - CREATE
      resources:
      - pods/eviction
      scope: Namespaced
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - nodes
      scope: Cluster
  - name: pods.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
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
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.startsWith(''system:serviceaccount:'') &&
        !request.userInfo.username.startsWith(''system:node:'') && !(request.userInfo.username
        in ["system:kube-controller-manager","system:kube-scheduler"]) && !has(oldObject.metadata.deletionTimestamp)'
      name: by-a-person
    objectSelector:
      matchLabels:
        agones.dev/role: gameserver
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - pods
      scope: Namespaced
  - name: accounts.agones-guard.internal
    admissionReviewVersions: [v1]
    sideEffects: NoneOnDryRun
    timeoutSeconds: 5
    matchPolicy: Equivalent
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
    failurePolicy: Ignore
    matchConditions:
    - expression: '!request.userInfo.username.startsWith(''system:serviceaccount:kube-system:'')
        && !request.userInfo.username.startsWith(''system:node:'') && request.userInfo.username
        != ''system:serviceaccount:agones-system:agones-controller'' && !(request.userInfo.username
        in ["system:kube-controller-manager","system:kube-scheduler"])'
      name: not-exempt
    rules:
    - apiGroups:
      - ""
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - serviceaccounts
      scope: Namespaced
    - apiGroups:
      - rbac.authorization.k8s.io
      apiVersions:
      - v1
      operations:
      - DELETE
      resources:
      - rolebindings
      scope: Namespaced
