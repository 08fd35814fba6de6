apiVersion: v2
name: agones-guard
description: An admission webhook that stops costly Agones mistakes and says what to do instead
type: application
version: 0.5.0
appVersion: 0.5.0
# matchConditions are stable from 1.30.
kubeVersion: '>=1.30.0-0'
