# Each pipeline is one Prometheus job. The thresholds are a start; see docs/metrics.md.
groups:
  - name: faust-sketch
    rules:
      - alert: SketchLagging
        # A backlog that would take over five minutes to clear at the rate that it shrinks.
        expr: |
          sum by (job, operator, stage) (faust_sketch_lag_records) > 10000
          and sum by (job, operator, stage) (predict_linear(faust_sketch_lag_records[5m], 300)) > 0
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.operator }} is far behind its input."
          remedy: Add workers, up to the number of partitions.

      - alert: SketchWatermarkStalled
        # Long windows and idle partitions are not overdue, and a backfill keeps moving.
        expr: |
          max by (job, operator, partition) (
            time() - faust_sketch_window_due_seconds > 300
            and changes(faust_sketch_window_due_seconds[5m]) == 0
          )
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Partition {{ $labels.partition }} holds the windows of {{ $labels.operator }} open."
          remedy: Check the times in that partition's records, and that its broker answers.

      - alert: SketchCheckpointsFailing
        # A worker retries a checkpoint for ever, so there are no failures to count.
        expr: max by (job, operator, stage) (faust_sketch_unsaved_seconds) > 300
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.operator }} has work that is in no checkpoint after five minutes."
          remedy: The worker's log says what it is still trying to write. Check that topic's brokers.

      - alert: SketchRejectingRecords
        expr: |
          sum by (job, operator) (rate(faust_sketch_records_total{outcome!="processed"}[5m]))
          / sum by (job, operator) (rate(faust_sketch_records_total[5m])) > 0.01
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of the records of {{ $labels.operator }} are rejected or late."
          remedy: The live page and the dead letters give the reasons.

      - alert: SketchModelDrifting
        # No `for`: the model adapts, so the signal lasts only a few hundred labels. Losses have
        # long tails: one confident mistake of a good model is four standard errors.
        expr: max by (job, operator) (max_over_time(faust_sketch_model_drift[15m])) > 8
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.operator }} does much worse on its latest labels."
          remedy: Look for a new kind of message, or for a source of wrong labels.

      - alert: SketchDataLost
        # The series begins with the first loss, which `increase` alone would miss.
        expr: |
          sum by (job, operator, topic) (
            increase(faust_sketch_lost_offsets_total[1h]) > 0
            or (faust_sketch_lost_offsets_total > 0 unless faust_sketch_lost_offsets_total offset 1h)
          )
        labels: { severity: critical }
        annotations:
          summary: "Retention removed records of {{ $labels.topic }} before they were read."
          remedy: Lengthen the topic's retention, or add workers.

      - alert: SketchWorkerNotReady
        # A partition that cannot be restored has no series of its own.
        expr: min by (job, instance) (faust_sketch_ready) == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.instance }} is still starting, rebalancing or restoring."
          remedy: Its log says what it waits for.

      - alert: SketchDown
        expr: absent(up{job="faust-sketch"} == 1)
        for: 2m
        labels: { severity: critical }
        annotations:
          summary: No worker answers.
          remedy: A worker that stops gives the cause in the last line of its log.
