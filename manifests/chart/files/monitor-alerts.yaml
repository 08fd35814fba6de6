groups:
  - name: agones-guard-monitor
    rules:
      - alert: AgonesGuardFleetNotServing
        expr: max by (namespace, fleet) (agones_guard_fleet_serving) == 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: >-
            Players cannot get a server from Fleet {{ $labels.namespace }}/{{ $labels.fleet }}. For the cause and the
            repair, run: agones-guard doctor --namespace {{ $labels.namespace }} --fleet {{ $labels.fleet }}
      # There is one alert for each Fleet or other object. The finding's id and severity are not among its labels,
      # since a change of either would resolve the alert and start the 5 minutes again.
      - alert: AgonesGuardFinding
        expr: >-
          (
            group by (namespace, fleet) (agones_guard_finding{fleet!=""})
            unless on (namespace, fleet) ALERTS{alertname="AgonesGuardFleetNotServing", alertstate="firing"}
          )
          or group by (namespace, object) (agones_guard_finding{fleet=""})
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            {{ if $labels.fleet }}Fleet/{{ $labels.namespace }}/{{ $labels.fleet }}{{ else }}{{ $labels.object }}{{ end }}
            has a finding. For the cause and the repair, run: agones-guard doctor
            {{- if $labels.fleet }} --namespace {{ $labels.namespace }} --fleet {{ $labels.fleet }}{{ end }}
      - alert: AgonesGuardMonitorStopped
        expr: absent(time() - agones_guard_last_run_timestamp_seconds < 300)
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: >-
            Deployment agones-guard-monitor has stopped, or is not scraped, so no finding raises an alert.
            Until it is back, run: agones-guard doctor
      - alert: AgonesGuardMonitorCannotRead
        expr: count(agones_guard_check_skipped{code!="privileged"}) > 0
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: >-
            Deployment agones-guard-monitor cannot read the cluster for {{ $value }} of its checks, and its log says
            why. Until it can, run: agones-guard doctor
