# docs/configuration.md describes every value.

mode: enforce
namespaceMode: ''
fleetMode: ''
matchMode: ''
uninstallMode: ''
drainMode: ''
podMode: ''
exemptUsers: []
keepReplicas: false
strict: false
logLevel: info

image:
  repository: agones-guard
  tag: ''
  digest: ''
  pullPolicy: IfNotPresent
imagePullSecrets: []

controllerAccount:
  namespace: agones-system
  name: agones-controller
namespaceSelector: {}

createNamespace: false
replicas: 2
port: 10250
opsPort: 8080
hostNetwork: false
resources:
  requests:
    cpu: 100m
    memory: 160Mi
  limits:
    cpu: '1'
    memory: 512Mi
nodeSelector: {}
tolerations: []
affinity:
  podAntiAffinity:
    # Only from pods of the same version. Otherwise two old ones on one node would push both new ones to the other.
    preferredDuringSchedulingIgnoredDuringExecution:
      - weight: 100
        podAffinityTerm:
          topologyKey: kubernetes.io/hostname
          matchLabelKeys: [pod-template-hash]
          labelSelector: { matchLabels: { app.kubernetes.io/name: agones-guard } }
      - weight: 50
        podAffinityTerm:
          topologyKey: topology.kubernetes.io/zone
          matchLabelKeys: [pod-template-hash]
          labelSelector: { matchLabels: { app.kubernetes.io/name: agones-guard } }
priorityClassName: ''
podLabels: {}
podAnnotations: {}
extraEnv: []
podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

clientCaConfigMap: ''
certManager:
  enabled: false
  issuerRef: {}

serviceMonitor:
  enabled: false
  alerts: true
  labels: {}

monitor:
  enabled: false
  resources:
    requests:
      cpu: 50m
      memory: 160Mi
    limits:
      cpu: '1'
      memory: 512Mi

dashboard:
  enabled: false

networkPolicy:
  enabled: false
  webhookFrom: []
  opsFrom: []
