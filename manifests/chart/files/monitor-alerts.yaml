groups:
  - name: agones-guard-monitor
    rules:
      # It has the finding's own severity, which is error or warning. One that flips between them still counts as lasting.
      - alert: AgonesGuardFinding
        expr: >-
          max by (id, severity, object) (max_over_time(agones_guard_finding[5m]))
          and on (id, object) agones_guard_finding
        for: 5m
        annotations:
          summary: >-
            {{ $labels.id }} on {{ $labels.object }}. For the cause and the repair, run: agones-guard doctor
            {{- if match "^(Fleet|FleetAutoscaler|GameServer)/[a-z0-9-]+/" $labels.object }} --namespace
            {{ reReplaceAll "^[^/]+/([^/]+)/.*" "$1" $labels.object }}{{ end }}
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
