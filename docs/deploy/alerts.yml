# Prometheus alert rules. TidegateDown expects the scrape job to be named tidegate.
groups:
  - name: tidegate
    rules:
      - alert: TidegateDown
        expr: up{job="tidegate"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} does not answer scrapes."

      - alert: TidegateJobDown
        expr: tidegate_lane_job_up == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The job behind {{ $labels.lane }} fails or stalls; the log of {{ $labels.instance }} says why."

      # Sampled records are left out, since weights stand for them.
      - alert: TidegateShedding
        expr: |
          sum without (reason) (rate(tidegate_lane_shed_total{reason!="sampled"}[5m]))
            / rate(tidegate_lane_received_total[5m]) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Lane {{ $labels.lane }} sheds over 1% of its records; speed the job up or raise --deadline."

      - alert: TidegateLate
        expr: rate(tidegate_lane_late_total[5m]) / rate(tidegate_lane_processed_total[5m]) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 5% of what lane {{ $labels.lane }} processes misses the deadline."

      # These reasons mean a fault, not overload, so one record is enough.
      - alert: TidegateRecordsLost
        expr: increase(tidegate_lane_shed_total{reason=~"refused|unconfirmed|damaged"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "Lane {{ $labels.lane }} gave records up as {{ $labels.reason }}; the log says why."

      - alert: TidegateRejecting
        expr: rate(tidegate_rejected_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps answering 429; the backlog is with the senders."

      - alert: TidegateStuck
        expr: tidegate_stream_stuck == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} refuses all records of {{ $labels.stream }}; its /readyz names the lane and the cause."

      - alert: TidegateInvalidInput
        expr: |
          rate(tidegate_invalid_total[5m])
            / (rate(tidegate_invalid_total[5m]) + rate(tidegate_received_total[5m])) > 0.01
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the input of {{ $labels.instance }} is no record; check the senders' format."

      - alert: TidegateMemoryHigh
        expr: tidegate_memory_share_ratio > 0.9
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is close to its cap; raise --max-memory."

      - alert: TidegateJournalFailing
        expr: tidegate_journal_failing == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot write its journal and answers 503; check the disk and --max-disk."

      - alert: TidegateJournalFilling
        expr: tidegate_journal_bytes / tidegate_journal_max_bytes > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The journal of {{ $labels.instance }} is over 80% of --max-disk."

      - alert: TidegateReloadFailed
        expr: increase(tidegate_reload_failures_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} could not reload, and runs with its old settings; the log says why."

      # From a coordinator.
      - alert: TidegateSiteDown
        expr: tidegate_site_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "Site {{ $labels.site }} is missing from the merged skyline."
