# docs/configuration.md describes every value.

mode: enforce
namespaceMode: ''
fleetMode: ''
matchMode: ''
uninstallMode: ''
strict: false
logLevel: info

image:
  repository: agones-guard
  tag: ''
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
priorityClassName: ''

clientCaConfigMap: ''
certManager:
  enabled: false
  issuerRef: {}

serviceMonitor:
  enabled: false
  alerts: true
  labels: {}

networkPolicy:
  enabled: false
  webhookFrom: []
  opsFrom: []
