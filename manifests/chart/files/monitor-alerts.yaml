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
      # There is one alert for each Fleet or other object. A change of label would resolve it and start the 5 minutes
      # again, so it has no id. For a Fleet it is a warning, since the alert above is for one that gives no server.
      # For another object it is an error if any finding of the last 5 minutes was one.
      - alert: AgonesGuardFinding
        expr: >-
          label_replace(
            group by (namespace, fleet) (agones_guard_finding{fleet!=""})
            unless on (namespace, fleet) ALERTS{alertname="AgonesGuardFleetNotServing", alertstate="firing"},
            "severity", "warning", "", ""
          )
          or (
            group by (namespace, object, severity) (max_over_time(agones_guard_finding{fleet="", severity="error"}[5m]))
            or on (object) group by (namespace, object, severity) (agones_guard_finding{fleet=""})
          ) and on (object) agones_guard_finding{fleet=""}
        for: 5m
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
