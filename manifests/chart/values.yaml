# docs/configuration.md describes every value.

mode: enforce
allRules: false
namespaceMode: ''
fleetMode: ''
matchMode: ''
uninstallMode: ''
drainMode: ''
podMode: ''
exemptUsers: []
keepReplicas: false
onError: ''
strict: false
strictMatches: false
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
affinity: {}
priorityClassName: ''
podLabels: {}
podAnnotations: {}
extraEnv: []
podSecurityContext: {}
securityContext: {}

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
