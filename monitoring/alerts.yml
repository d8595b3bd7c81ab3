# Prometheus alert rules for `longpole serve`. A job's series describe its latest run, so an alert lasts until its next.
groups:
  - name: longpole
    rules:
      - alert: JobFailed
        expr: longpole_job_failed == 1
        labels: { severity: critical }
        annotations:
          summary: "The latest run of {{ $labels.job_name }} failed"
      - alert: JobRegressed
        expr: longpole_job_regressed == 1 unless longpole_job_failed == 1
        labels: { severity: warning }
        annotations:
          summary: "The latest run of {{ $labels.job_name }} was slower than usual"
      - alert: JobHasCriticalFinding
        expr: longpole_job_findings{severity="critical"} unless ignoring (rule, severity) longpole_job_failed == 1
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.job_name }} loses much of its time or cost to {{ $labels.rule }}"
      - alert: LongpoleCannotListSource
        expr: longpole_failing_sources > 0
        for: 15m
        labels: { severity: warning }
        annotations:
          summary: "longpole has not been able to list {{ $value }} of its sources; its front page says why"
