# The workers of one deployment share their `job` label, and `namespace` if they have one.
# Every selector holds the same job matcher, which the Helm chart narrows to its own release.
#
# A counter can rise before its first scrape, where increase() sees nothing. So the alerts on
# single occurrences also count a new series that is already above zero.
groups:
  - name: a2ing
    rules:
      - alert: A2ingDown
        expr: |
          (
            group by (namespace, job) (last_over_time(a2ing_ready{job!=""}[1h]))
            unless group by (namespace, job) (a2ing_ready{job!=""} == 1)
          )
          or absent_over_time(a2ing_ready{job!=""}[1h])
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No a2ing worker is ready
          description: Nothing is being classified, or Prometheus cannot reach the workers.
          runbook_url: docs/operate.md#a2ingdown

      - alert: A2ingWorkerNotReady
        # A worker that cannot resume reports no lag of its own, so A2ingStalled can miss it.
        expr: |
          a2ing_ready{job!=""} == 0
          and on (namespace, job) a2ing_ready{job!=""} == 1
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: An a2ing worker is not ready, though others are
          description: "Any partitions of {{ or $labels.pod $labels.instance }} are waiting."
          runbook_url: docs/operate.md#a2ingworkernotready

      - alert: A2ingOutputBlocked
        expr: max by (namespace, job) (a2ing_output_blocked_seconds{job!=""}) > 120
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: A transaction stays open on one of a2ing's topics
          description: Its committed readers have been held up for {{ $value | humanizeDuration }}.
          runbook_url: docs/operate.md#a2ingoutputblocked

      - alert: A2ingStalled
        expr: |
          (
            a2ing_consumer_lag_records{job!=""} > 0
            and a2ing_features_held{job!=""} == 0
            and rate(a2ing_records_total{job!=""}[5m]) == 0
            and ignoring (source) rate(a2ing_dead_letters_total{job!="", source="features"}[5m]) == 0
          ) or (
            a2ing_label_lag_records{job!=""} > 0
            and sum without (kind) (rate(a2ing_answers_total{job!=""}[5m])) == 0
            and ignoring (source) rate(a2ing_dead_letters_total{job!="", source="labels"}[5m]) == 0
          ) or (
            a2ing_journal_lag_records{job!=""} > 0
            and changes(a2ing_journal_position{job!=""}[5m]) == 0
          )
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: An a2ing worker has input waiting and makes no progress
          description: "{{ $value | humanize }} records are waiting for {{ or $labels.pod $labels.instance }}."
          runbook_url: docs/operate.md#a2ingstalled

      - alert: A2ingLagGrowing
        # The backlog is above 1,000 records, above a minute's work, and larger than it was.
        expr: |
          sum by (namespace, job) (a2ing_consumer_lag_records{job!=""})
            > 1000
            > sum by (namespace, job) (rate(a2ing_records_total{job!=""}[5m])) * 60
            > sum by (namespace, job) (a2ing_consumer_lag_records{job!=""} offset 10m)
          unless max by (namespace, job) (a2ing_features_held{job!=""}) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Features arrive faster than a2ing classifies them
          description: The backlog is {{ $value | humanize }} records, and growing.
          runbook_url: docs/operate.md#a2inglaggrowing

      - alert: A2ingTransactionsFailing
        expr: |
          sum by (namespace, job) (rate(a2ing_transactions_total{job!="", outcome="failed"}[5m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: a2ing's transactions keep failing
          description: Their work is redone, so nothing is lost, but predictions are late.
          runbook_url: docs/operate.md#a2ingtransactionsfailing

      - alert: A2ingCheckpointStale
        # Not the checkpoint's age, because a model that does not change needs no new one.
        expr: |
          max by (namespace, job) (
            a2ing_unsaved_changes_age_seconds{job!=""}
              > 2 * a2ing_checkpoint_interval_seconds{job!=""} + 600
          )
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: a2ing's model is not being checkpointed
          description: A change has waited {{ $value | humanizeDuration }} for a checkpoint.
          runbook_url: docs/operate.md#a2ingcheckpointstale

      - alert: A2ingCheckpointsFailing
        expr: |
          sum by (namespace, job) (increase(a2ing_checkpoints_total{job!="", outcome="failed"}[10m])) > 0
          unless sum by (namespace, job) (increase(a2ing_checkpoints_total{job!="", outcome="written"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: a2ing's checkpoints keep failing
          description: The journal grows, and restarts get slower.
          runbook_url: docs/operate.md#a2ingcheckpointsfailing

      - alert: A2ingTruncationFailing
        expr: |
          sum by (namespace, job) (increase(a2ing_truncations_total{job!="", outcome="failed"}[10m])) > 0
          unless sum by (namespace, job) (increase(a2ing_truncations_total{job!="", outcome="done"}[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: a2ing cannot truncate its journal and checkpoints
          description: Both topics grow for ever, and retracted records stay in them.
          runbook_url: docs/operate.md#a2ingtruncationfailing

      - alert: A2ingTooFewReplicas
        expr: |
          min by (namespace, job) (
            a2ing_model_replicas{job!=""} < a2ing_wanted_model_replicas{job!=""}
          )
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Too few replicas hold a2ing's model and labels
          description: "One of its internal topics has only {{ $value }} in sync."
          runbook_url: docs/operate.md#a2ingtoofewreplicas

      - alert: A2ingTopicRecreated
        expr: |
          group by (namespace, job, topic) (
            increase(a2ing_recreated_topics_total{job!=""}[1h]) > 0
            or a2ing_recreated_topics_total{job!=""} > 0
              unless last_over_time(a2ing_recreated_topics_total{job!=""}[1h] offset 1h)
          )
        labels: {severity: warning}
        annotations:
          summary: One of a2ing's topics was deleted and made again
          description: What the old {{ $labels.topic }} topic held is gone.
          runbook_url: docs/operate.md#a2ingtopicrecreated

      - alert: A2ingRecordsSkipped
        expr: |
          group by (namespace, job) (
            increase(a2ing_skipped_offsets_total{job!="", cause!="latest"}[1h]) > 0
            or a2ing_skipped_offsets_total{job!="", cause!="latest"} > 0
              unless last_over_time(a2ing_skipped_offsets_total{job!="", cause!="latest"}[1h] offset 1h)
          )
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted input before a2ing read it
          description: Some features or labels were never processed. The log names their offsets.
          runbook_url: docs/operate.md#a2ingrecordsskipped

      - alert: A2ingDeadLetters
        expr: |
          group by (namespace, job, source) (
            increase(a2ing_dead_letters_total{job!=""}[15m]) > 0
            or a2ing_dead_letters_total{job!=""} > 0
              unless last_over_time(a2ing_dead_letters_total{job!=""}[1h] offset 15m)
          )
        labels: {severity: warning}
        annotations:
          summary: a2ing is refusing input
          description: Invalid {{ $labels.source }} arrived. The dead-letters topic gives the cause.
          runbook_url: docs/operate.md#a2ingdeadletters

      - alert: A2ingFeaturesHeld
        expr: |
          sum by (namespace, job) (
            a2ing_consumer_lag_records{job!=""} and a2ing_features_held{job!=""} == 1
          ) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: a2ing is waiting for its first labels
          description: "{{ $value | humanize }} records are held back until labels are learned."
          runbook_url: docs/operate.md#a2ingfeaturesheld

      - alert: A2ingRequestsUnanswered
        expr: |
          max by (namespace, job) (a2ing_pending_requests{job!=""}) > 0
          unless sum by (namespace, job) (
            increase(a2ing_answers_total{job!="", kind=~"answer|junk|skip|retraction"}[10m])
          ) > 0
        for: 6h
        labels: {severity: warning}
        annotations:
          summary: Nobody is answering a2ing's label requests
          description: "{{ $value }} requests are open, and the model cannot learn without answers."
          runbook_url: docs/operate.md#a2ingrequestsunanswered

      - alert: A2ingNewClassSuspected
        expr: |
          group by (namespace, job) (
            increase(a2ing_events_total{job!="", type="class_suspected"}[1h]) > 0
            or a2ing_events_total{job!="", type="class_suspected"} > 0
              unless last_over_time(a2ing_events_total{job!="", type="class_suspected"}[1h] offset 1h)
          )
        labels: {severity: info}
        annotations:
          summary: a2ing suspects a new class
          description: A group of similar records fits no known class, and needs a name.
          runbook_url: docs/operate.md#a2ingnewclasssuspected

      - alert: A2ingSureAccuracyLow
        # A comparison with NaN, which stands for too few labels, is false.
        expr: |
          100 * max by (namespace, job) (
            a2ing_target_accuracy{job!=""} - a2ing_sure_accuracy{job!=""} > 0.01
          )
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: a2ing's sure predictions are right less often than promised
          description: Their accuracy is {{ printf "%.0f" $value }} points below the target.
          runbook_url: docs/operate.md#a2ingsureaccuracylow

      - alert: A2ingLiveAccuracyFalling
        # ">= 0" drops the NaN that stands for too few answers.
        expr: |
          100 * (
            quantile_over_time(0.5, max by (namespace, job) (a2ing_live_accuracy{job!=""} >= 0)[7d:15m])
            - max by (namespace, job) (a2ing_live_accuracy{job!=""} >= 0)
          ) > 10
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: a2ing is less accurate than it was
          description: Live accuracy is {{ printf "%.0f" $value }} points below its median for the week.
          runbook_url: docs/operate.md#a2ingliveaccuracyfalling
