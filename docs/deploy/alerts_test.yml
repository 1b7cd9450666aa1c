# promtool test rules alerts_test.yml
# In each test, the instance "bad" fires once it has lasted, and no other does. A sample is a minute.
rule_files: [alerts.yml]
tests:
  # Quiet for one missed scrape, or another job.
  - interval: 1m
    input_series:
      - {series: 'up{instance="bad", job="tidegate"}', values: 0x20}
      - {series: 'up{instance="good", job="tidegate"}', values: 1 0 1x18}
      - {series: 'up{instance="other", job="other"}', values: 0x20}
    alert_rule_test:
      - {alertname: TidegateDown, eval_time: 1m, exp_alerts: []}
      - alertname: TidegateDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, job: tidegate, severity: critical}
            exp_annotations: {summary: "bad does not answer scrapes."}

  # Quiet for a short failure.
  - interval: 1m
    input_series:
      - {series: 'tidegate_lane_job_up{instance="bad", lane="a"}', values: 0x20}
      - {series: 'tidegate_lane_job_up{instance="good", lane="a"}', values: 1 0 1x18}
    alert_rule_test:
      - {alertname: TidegateJobDown, eval_time: 1m, exp_alerts: []}
      - alertname: TidegateJobDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: {instance: bad, lane: a, severity: critical}
            exp_annotations: {summary: "The job behind a fails or stalls; the log of bad says why."}

  # Quiet for 0.8%, and sampling.
  - interval: 1m
    input_series:
      - {series: 'tidegate_lane_received_total{instance="bad", lane="a"}', values: 0+1000x20}
      - {series: 'tidegate_lane_received_total{instance="good", lane="a"}', values: 0+1000x20}
      - {series: 'tidegate_lane_shed_total{instance="bad", lane="a", reason="deadline"}', values: 0+8x20}
      - {series: 'tidegate_lane_shed_total{instance="good", lane="a", reason="deadline"}', values: 0+8x20}
      - {series: 'tidegate_lane_shed_total{instance="bad", lane="a", reason="memory"}', values: 0+8x20}
      - {series: 'tidegate_lane_shed_total{instance="good", lane="a", reason="sampled"}', values: 0+500x20}
    alert_rule_test:
      - {alertname: TidegateShedding, eval_time: 9m, exp_alerts: []}
      - alertname: TidegateShedding
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, lane: a, severity: warning}
            exp_annotations: {summary: "Lane a sheds over 1% of its records; speed the job up or raise --deadline."}

  # Quiet for 4%.
  - interval: 1m
    input_series:
      - {series: 'tidegate_lane_processed_total{instance="bad", lane="a"}', values: 0+1000x20}
      - {series: 'tidegate_lane_processed_total{instance="good", lane="a"}', values: 0+1000x20}
      - {series: 'tidegate_lane_late_total{instance="bad", lane="a"}', values: 0+60x20}
      - {series: 'tidegate_lane_late_total{instance="good", lane="a"}', values: 0+40x20}
    alert_rule_test:
      - {alertname: TidegateLate, eval_time: 9m, exp_alerts: []}
      - alertname: TidegateLate
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, lane: a, severity: warning}
            exp_annotations: {summary: "Over 5% of what lane a processes misses the deadline."}

  # Quiet for old losses, and overload.
  - interval: 1m
    input_series:
      - {series: 'tidegate_lane_shed_total{instance="bad", lane="a", reason="refused"}', values: 0x4 1x15}
      - {series: 'tidegate_lane_shed_total{instance="good", lane="a", reason="refused"}', values: 7x20}
      - {series: 'tidegate_lane_shed_total{instance="good", lane="a", reason="deadline"}', values: 0+500x20}
    alert_rule_test:
      - {alertname: TidegateRecordsLost, eval_time: 4m, exp_alerts: []}
      - alertname: TidegateRecordsLost
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, lane: a, reason: refused, severity: warning}
            exp_annotations: {summary: "Lane a gave records up as refused; the log says why."}

  # Quiet for one burst.
  - interval: 1m
    input_series:
      - {series: 'tidegate_rejected_total{instance="bad"}', values: 0+10x20}
      - {series: 'tidegate_rejected_total{instance="good"}', values: 0 900x19}
    alert_rule_test:
      - {alertname: TidegateRejecting, eval_time: 9m, exp_alerts: []}
      - alertname: TidegateRejecting
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad keeps answering 429; the backlog is with the senders."}

  # Quiet for a stream that takes records.
  - interval: 1m
    input_series:
      - {series: 'tidegate_stream_stuck{instance="bad", stream="events"}', values: 1x20}
      - {series: 'tidegate_stream_stuck{instance="good", stream="events"}', values: 0x20}
    alert_rule_test:
      - {alertname: TidegateStuck, eval_time: 0m, exp_alerts: []}
      - alertname: TidegateStuck
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: bad, stream: events, severity: critical}
            exp_annotations: {summary: "bad refuses all records of events; its /readyz names the lane and the cause."}

  # Quiet for 0.5%.
  - interval: 1m
    input_series:
      - {series: 'tidegate_received_total{instance="bad"}', values: 0x20}
      - {series: 'tidegate_received_total{instance="good"}', values: 0+1000x20}
      - {series: 'tidegate_invalid_total{instance="bad"}', values: 0+5x20}
      - {series: 'tidegate_invalid_total{instance="good"}', values: 0+5x20}
    alert_rule_test:
      - {alertname: TidegateInvalidInput, eval_time: 9m, exp_alerts: []}
      - alertname: TidegateInvalidInput
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "Over 1% of the input of bad is no record; check the senders' format."}

  # Quiet for 80%, which history may fill.
  - interval: 1m
    input_series:
      - {series: 'tidegate_memory_share_ratio{instance="bad"}', values: 0.95x20}
      - {series: 'tidegate_memory_share_ratio{instance="good"}', values: 0.8x20}
    alert_rule_test:
      - {alertname: TidegateMemoryHigh, eval_time: 9m, exp_alerts: []}
      - alertname: TidegateMemoryHigh
        eval_time: 15m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad is close to its cap; raise --max-memory."}

  # Quiet for a sound journal.
  - interval: 1m
    input_series:
      - {series: 'tidegate_journal_failing{instance="bad"}', values: 1x20}
      - {series: 'tidegate_journal_failing{instance="good"}', values: 0x20}
    alert_rule_test:
      - {alertname: TidegateJournalFailing, eval_time: 0m, exp_alerts: []}
      - alertname: TidegateJournalFailing
        eval_time: 2m
        exp_alerts:
          - exp_labels: {instance: bad, severity: critical}
            exp_annotations: {summary: "bad cannot write its journal and answers 503; check the disk and --max-disk."}

  # Quiet for 75%.
  - interval: 1m
    input_series:
      - {series: 'tidegate_journal_max_bytes{instance="bad"}', values: 100x20}
      - {series: 'tidegate_journal_max_bytes{instance="good"}', values: 100x20}
      - {series: 'tidegate_journal_bytes{instance="bad"}', values: 85x20}
      - {series: 'tidegate_journal_bytes{instance="good"}', values: 75x20}
    alert_rule_test:
      - {alertname: TidegateJournalFilling, eval_time: 4m, exp_alerts: []}
      - alertname: TidegateJournalFilling
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "The journal of bad is over 80% of --max-disk."}

  # Quiet for an old failure.
  - interval: 1m
    input_series:
      - {series: 'tidegate_reload_failures_total{instance="bad"}', values: 0x14 1x5}
      - {series: 'tidegate_reload_failures_total{instance="good"}', values: 0 1x19}
    alert_rule_test:
      - alertname: TidegateReloadFailed
        eval_time: 17m
        exp_alerts:
          - exp_labels: {instance: bad, severity: warning}
            exp_annotations: {summary: "bad could not reload, and runs with its old settings; the log says why."}

  # Quiet for a restart.
  - interval: 1m
    input_series:
      - {series: 'tidegate_site_up{instance="bad", site="east"}', values: 0x20}
      - {series: 'tidegate_site_up{instance="good", site="east"}', values: 1 0 0 1x17}
    alert_rule_test:
      - {alertname: TidegateSiteDown, eval_time: 4m, exp_alerts: []}
      - alertname: TidegateSiteDown
        eval_time: 6m
        exp_alerts:
          - exp_labels: {instance: bad, site: east, severity: warning}
            exp_annotations: {summary: "Site east is missing from the merged skyline."}
