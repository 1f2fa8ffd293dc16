# Run with `promtool test rules`. Each series has a sample a minute, and a job is one scenario.
# A scenario that is not listed under exp_samples must stay quiet.
rule_files: [../../deploy/prometheus/alerts.yaml]
evaluation_interval: 1m

tests:
  - name: down
    interval: 1m
    input_series:
      - {series: 'a2ing_ready{job="no-broker"}', values: 1x5 0x70}
      - {series: 'a2ing_ready{job="vanished"}', values: 1x5 stale}
      - {series: 'a2ing_ready{job="restarted"}', values: 1x10 0 0 1x70}
      - {series: 'a2ing_ready{job="one-left", instance="a"}', values: 1x5 0x70}
      - {series: 'a2ing_ready{job="one-left", instance="b"}', values: 1x75}
    promql_expr_test:
      - expr: &down sum by (job) (ALERTS{alertname="A2ingDown", alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{job="no-broker"}', value: 1}
          - {labels: '{job="vanished"}', value: 1}

  - name: down since before Prometheus started
    interval: 1m
    promql_expr_test:
      - {expr: *down, eval_time: 4m, exp_samples: []}
      - {expr: *down, eval_time: 6m, exp_samples: [{labels: "{}", value: 1}]}

  - name: one worker not ready
    interval: 1m
    input_series:
      - {series: 'a2ing_ready{job="one-stuck", pod="a"}', values: 1x5 0x20}
      - {series: 'a2ing_ready{job="one-stuck", pod="b"}', values: 1x25}
      - {series: 'a2ing_ready{job="all-down", pod="a"}', values: 1x5 0x20}
      - {series: 'a2ing_ready{job="all-down", pod="b"}', values: 1x5 0x20}
      - {series: 'a2ing_ready{job="restoring", pod="a"}', values: 1x14 0x5 1x5}
      - {series: 'a2ing_ready{job="restoring", pod="b"}', values: 1x25}
    alert_rule_test:
      - alertname: A2ingWorkerNotReady
        eval_time: 20m
        exp_alerts:
          - exp_labels: {job: one-stuck, pod: a, severity: critical}
            exp_annotations:
              summary: An a2ing worker is not ready, though others are
              description: Any partitions of a are waiting.
              runbook_url: docs/operate.md#a2ingworkernotready

  - name: output blocked
    interval: 1m
    input_series:
      - {series: 'a2ing_output_blocked_seconds{job="hanging", pod="a"}', values: 0+60x10}
      - {series: 'a2ing_output_blocked_seconds{job="hanging", pod="new"}', values: 0x8 60 120}
      - {series: 'a2ing_output_blocked_seconds{job="crashing"}', values: 15x10}
      - {series: 'a2ing_output_blocked_seconds{job="rebuilt"}', values: 0x6 60 120 180 240}
    alert_rule_test:
      - alertname: A2ingOutputBlocked
        eval_time: 10m
        exp_alerts:
          - exp_labels: {job: hanging, severity: critical}
            exp_annotations:
              summary: A transaction stays open on one of a2ing's topics
              description: Its committed readers have been held up for 10m 0s.
              runbook_url: docs/operate.md#a2ingoutputblocked

  - name: stalled on features
    interval: 1m
    input_series:
      - {series: 'a2ing_consumer_lag_records{job="stuck", pod="p"}', values: 1500x20}
      - {series: 'a2ing_features_held{job="stuck", pod="p"}', values: 0x20}
      - {series: 'a2ing_records_total{job="stuck", pod="p"}', values: 0+9x5 45x15}
      - {series: 'a2ing_dead_letters_total{job="stuck", pod="p", source="features"}', values: 0x20}

      - {series: 'a2ing_consumer_lag_records{job="idle"}', values: 0x20}
      - {series: 'a2ing_features_held{job="idle"}', values: 0x20}
      - {series: 'a2ing_records_total{job="idle"}', values: 9x20}
      - {series: 'a2ing_dead_letters_total{job="idle", source="features"}', values: 0x20}

      - {series: 'a2ing_consumer_lag_records{job="held"}', values: 1500x20}
      - {series: 'a2ing_features_held{job="held"}', values: 1x20}
      - {series: 'a2ing_records_total{job="held"}', values: 0x20}
      - {series: 'a2ing_dead_letters_total{job="held", source="features"}', values: 0x20}

      - {series: 'a2ing_consumer_lag_records{job="refusing"}', values: 1500x20}
      - {series: 'a2ing_features_held{job="refusing"}', values: 0x20}
      - {series: 'a2ing_records_total{job="refusing"}', values: 0x20}
      - {series: 'a2ing_dead_letters_total{job="refusing", source="features"}', values: 0+9x20}
    promql_expr_test:
      - expr: &stalled sum by (job) (ALERTS{alertname="A2ingStalled", alertstate="firing"})
        eval_time: 11m
        exp_samples: []
    alert_rule_test:
      - alertname: A2ingStalled
        eval_time: 15m
        exp_alerts:
          - exp_labels: {job: stuck, pod: p, severity: critical}
            exp_annotations:
              summary: An a2ing worker has input waiting and makes no progress
              description: 1.5k records are waiting for p.
              runbook_url: docs/operate.md#a2ingstalled

  - name: stalled on labels or on the journal
    interval: 1m
    input_series:
      - {series: 'a2ing_label_lag_records{job="labels"}', values: 3x20}
      - {series: 'a2ing_answers_total{job="labels", kind="answer"}', values: 7x20}
      - {series: 'a2ing_dead_letters_total{job="labels", source="labels"}', values: 0x20}

      - {series: 'a2ing_label_lag_records{job="learning"}', values: 3x20}
      - {series: 'a2ing_answers_total{job="learning", kind="answer"}', values: 7x20}
      - {series: 'a2ing_answers_total{job="learning", kind="example"}', values: 0+9x20}
      - {series: 'a2ing_dead_letters_total{job="learning", source="labels"}', values: 0x20}

      - {series: 'a2ing_journal_lag_records{job="journal"}', values: 3x20}
      - {series: 'a2ing_journal_position{job="journal"}', values: 50x20}

      - {series: 'a2ing_journal_lag_records{job="following"}', values: 3x20}
      - {series: 'a2ing_journal_position{job="following"}', values: 50+9x20}
    promql_expr_test:
      - expr: *stalled
        eval_time: 15m
        exp_samples:
          - {labels: '{job="labels"}', value: 1}
          - {labels: '{job="journal"}', value: 1}

  - name: lag
    interval: 1m
    input_series:
      - {series: 'a2ing_consumer_lag_records{job="behind", instance="a"}', values: 0+900x40}
      - {series: 'a2ing_consumer_lag_records{job="behind", instance="b"}', values: 0+900x40}
      - {series: 'a2ing_records_total{job="behind"}', values: 0+6000x40}

      - {series: 'a2ing_consumer_lag_records{job="catching-up"}', values: 900000-6000x40}
      - {series: 'a2ing_records_total{job="catching-up"}', values: 0+6000x40}

      - {series: 'a2ing_consumer_lag_records{job="fast"}', values: 5000+100x40}
      - {series: 'a2ing_records_total{job="fast"}', values: 0+6000000x40}

      - {series: 'a2ing_consumer_lag_records{job="held"}', values: 0+900x70}
      - {series: 'a2ing_records_total{job="held"}', values: 0x70}
      - {series: 'a2ing_features_held{job="held"}', values: 1x70}

      - {series: 'a2ing_consumer_lag_records{job="held-and-empty"}', values: 0x70}
      - {series: 'a2ing_features_held{job="held-and-empty"}', values: 1x70}
    promql_expr_test:
      - expr: sum by (job) (ALERTS{alertname="A2ingLagGrowing", alertstate="firing"})
        eval_time: 30m
        exp_samples: [{labels: '{job="behind"}', value: 1}]
      - expr: &held sum by (job) (ALERTS{alertname="A2ingFeaturesHeld", alertstate="firing"})
        eval_time: 50m
        exp_samples: []
      - {expr: *held, eval_time: 65m, exp_samples: [{labels: '{job="held"}', value: 1}]}

  - name: transactions
    interval: 1m
    input_series:
      - {series: 'a2ing_transactions_total{job="failing", outcome="failed"}', values: 0+1x20}
      - {series: 'a2ing_transactions_total{job="rebalanced", outcome="failed"}', values: 0x16 3x4}
      - {series: 'a2ing_transactions_total{job="well", outcome="committed"}', values: 0+9x20}
    promql_expr_test:
      - expr: sum by (job) (ALERTS{alertname="A2ingTransactionsFailing", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{job="failing"}', value: 1}]

  - name: checkpoints
    interval: 1m
    input_series:
      - {series: 'a2ing_unsaved_changes_age_seconds{job="stale", instance="a"}', values: 0+60x20}
      - {series: 'a2ing_checkpoint_interval_seconds{job="stale", instance="a"}', values: 60x20}
      - {series: 'a2ing_unsaved_changes_age_seconds{job="stale", instance="b"}', values: 0+60x20}
      - {series: 'a2ing_checkpoint_interval_seconds{job="stale", instance="b"}', values: 60x20}

      - {series: 'a2ing_unsaved_changes_age_seconds{job="hourly"}', values: 0+60x20}
      - {series: 'a2ing_checkpoint_interval_seconds{job="hourly"}', values: 3600x20}

      - {series: 'a2ing_unsaved_changes_age_seconds{job="idle"}', values: 0x20}
      - {series: 'a2ing_checkpoint_age_seconds{job="idle"}', values: 90000+60x20}
      - {series: 'a2ing_checkpoint_interval_seconds{job="idle"}', values: 60x20}
    promql_expr_test:
      - expr: sum by (job) (ALERTS{alertname="A2ingCheckpointStale", alertstate="firing"})
        eval_time: 20m
        exp_samples: [{labels: '{job="stale"}', value: 1}]

  - name: dead letters
    interval: 1m
    input_series:
      - {series: 'a2ing_dead_letters_total{job="one", source="labels"}', values: 0x95 1x30}
      - {series: 'a2ing_dead_letters_total{job="before-first-scrape", source="features"}', values: _x95 4x30}
      - {series: 'a2ing_dead_letters_total{job="long-ago", source="features"}', values: 4x125}
      - {series: 'a2ing_dead_letters_total{job="scrape-gap", source="features"}', values: 4x75 _x12 4x40}
      - {series: 'a2ing_dead_letters_total{job="new-pod", source="features"}', values: _x95 0x30}
    promql_expr_test:
      - expr: &refused sum by (job, source) (ALERTS{alertname="A2ingDeadLetters", alertstate="firing"})
        eval_time: 100m
        exp_samples:
          - {labels: '{job="one", source="labels"}', value: 1}
          - {labels: '{job="before-first-scrape", source="features"}', value: 1}
      - {expr: *refused, eval_time: 120m, exp_samples: []}

  - name: skipped records, recreated topics and suspected classes
    interval: 1m
    input_series:
      - {series: 'a2ing_skipped_offsets_total{job="at-start"}', values: _x95 40x75}
      - {series: 'a2ing_skipped_offsets_total{job="later"}', values: 0x95 40x75}
      - {series: 'a2ing_skipped_offsets_total{job="long-ago"}', values: 40x170}
      - {series: 'a2ing_skipped_offsets_total{job="on-purpose", cause="latest"}', values: 0x95 40x75}

      - {series: 'a2ing_recreated_topics_total{job="at-start", topic="labels"}', values: _x95 1x75}
      - {series: 'a2ing_recreated_topics_total{job="later", topic="features"}', values: 0x95 1x75}
      - {series: 'a2ing_recreated_topics_total{job="long-ago", topic="features"}', values: 1x170}

      - {series: 'a2ing_events_total{job="at-start", type="class_suspected"}', values: _x95 1x75}
      - {series: 'a2ing_events_total{job="later", type="class_suspected"}', values: 2x95 3x75}
      - {series: 'a2ing_events_total{job="long-ago", type="class_suspected"}', values: 2x170}
      - {series: 'a2ing_events_total{job="learned", type="class_learned"}', values: 0x95 1x75}
    promql_expr_test:
      - expr: &skipped sum by (job) (ALERTS{alertname="A2ingRecordsSkipped", alertstate="firing"})
        eval_time: 100m
        exp_samples: &both
          - {labels: '{job="at-start"}', value: 1}
          - {labels: '{job="later"}', value: 1}
      - expr: &suspected sum by (job) (ALERTS{alertname="A2ingNewClassSuspected", alertstate="firing"})
        eval_time: 100m
        exp_samples: *both
      - expr: sum by (job) (ALERTS{alertname="A2ingTopicRecreated", alertstate="firing"})
        eval_time: 100m
        exp_samples: *both
      - {expr: *skipped, eval_time: 165m, exp_samples: []}
      - {expr: *suspected, eval_time: 165m, exp_samples: []}

  - name: unanswered requests
    interval: 1m
    input_series:
      - {series: 'a2ing_pending_requests{job="ignored"}', values: 40x370}
      - {series: 'a2ing_answers_total{job="ignored", kind="answer"}', values: 5x370}
      - {series: 'a2ing_answers_total{job="ignored", kind="example"}', values: 0+1x370}

      - {series: 'a2ing_pending_requests{job="answered-once"}', values: 40x370}
      - {series: 'a2ing_answers_total{job="answered-once", kind="answer"}', values: 5x200 6x170}

      - {series: 'a2ing_pending_requests{job="nothing-to-ask"}', values: 0x370}
      - {series: 'a2ing_answers_total{job="nothing-to-ask", kind="answer"}', values: 5x370}
    promql_expr_test:
      - expr: &unanswered sum by (job) (ALERTS{alertname="A2ingRequestsUnanswered", alertstate="firing"})
        eval_time: 5h
        exp_samples: []
      - {expr: *unanswered, eval_time: 365m, exp_samples: [{labels: '{job="ignored"}', value: 1}]}

  - name: live accuracy
    interval: 1m
    input_series:
      - {series: 'a2ing_live_accuracy{job="falling"}', values: NaN NaN 0.95x200 0.75x40}
      - {series: 'a2ing_live_accuracy{job="wobbling"}', values: 0.95x200 0.9x40}
      - {series: 'a2ing_live_accuracy{job="hard-task"}', values: 0.6x240}
      - {series: 'a2ing_live_accuracy{job="recovered"}', values: 0.95x200 0.7x20 0.95x20}
      - {series: 'a2ing_live_accuracy{job="rebuilt"}', values: 0.95x237 NaN NaN NaN}
    alert_rule_test:
      - alertname: A2ingLiveAccuracyFalling
        eval_time: 240m
        exp_alerts:
          - exp_labels: {job: falling, severity: warning}
            exp_annotations:
              summary: a2ing is less accurate than it was
              description: Live accuracy is 20 points below its median for the week.
              runbook_url: docs/operate.md#a2ingliveaccuracyfalling

  - name: failing checkpoints and truncation
    interval: 1m
    input_series:
      - {series: 'a2ing_checkpoints_total{job="failing", outcome="failed"}', values: 0+3x30}
      - {series: 'a2ing_checkpoints_total{job="failing", outcome="written"}', values: 7x30}
      - {series: 'a2ing_checkpoints_total{job="now-and-then", outcome="failed"}', values: 0+1x30}
      - {series: 'a2ing_checkpoints_total{job="now-and-then", outcome="written"}', values: 0+1x30}
      - {series: 'a2ing_checkpoints_total{job="once", outcome="failed"}', values: 0x12 1x18}

      - {series: 'a2ing_truncations_total{job="failing", outcome="failed"}', values: 0+3x30}
      - {series: 'a2ing_truncations_total{job="failing", outcome="done"}', values: 7x30}
      - {series: 'a2ing_truncations_total{job="mended", outcome="failed"}', values: 0+3x25 75x5}
      - {series: 'a2ing_truncations_total{job="mended", outcome="done"}', values: 0x26 1x4}
    promql_expr_test:
      - expr: sum by (job) (ALERTS{alertname="A2ingCheckpointsFailing", alertstate="firing"})
        eval_time: 30m
        exp_samples: &failing [{labels: '{job="failing"}', value: 1}]
      - expr: sum by (job) (ALERTS{alertname="A2ingTruncationFailing", alertstate="firing"})
        eval_time: 30m
        exp_samples: *failing

  - name: too few replicas
    interval: 1m
    input_series:
      - {series: 'a2ing_model_replicas{job="one-of-three"}', values: 1x40}
      - {series: 'a2ing_wanted_model_replicas{job="one-of-three"}', values: 3x40}
      - {series: 'a2ing_model_replicas{job="lone-broker"}', values: 1x40}
      - {series: 'a2ing_wanted_model_replicas{job="lone-broker"}', values: 1x40}
      - {series: 'a2ing_model_replicas{job="broker-restart"}', values: 3x30 2x10}
      - {series: 'a2ing_wanted_model_replicas{job="broker-restart"}', values: 3x40}
    promql_expr_test:
      - expr: sum by (job) (ALERTS{alertname="A2ingTooFewReplicas", alertstate="firing"})
        eval_time: 40m
        exp_samples: [{labels: '{job="one-of-three"}', value: 1}]

  - name: a broken promise
    interval: 1m
    input_series:
      - {series: 'a2ing_sure_accuracy{job="broken"}', values: 0.96x5 0.9x35}
      - {series: 'a2ing_target_accuracy{job="broken"}', values: 0.95x40}
      - {series: 'a2ing_sure_accuracy{job="within-a-point"}', values: 0.945x40}
      - {series: 'a2ing_target_accuracy{job="within-a-point"}', values: 0.95x40}
      - {series: 'a2ing_sure_accuracy{job="recovered"}', values: 0.8x20 0.96x20}
      - {series: 'a2ing_target_accuracy{job="recovered"}', values: 0.95x40}
      - {series: 'a2ing_sure_accuracy{job="nothing-sure"}', values: _x5 NaN _ _ _ NaN _ _ _ NaN _ _ _ NaN _ _ _ NaN _ _ _ NaN _ _ _ NaN _ _ _ NaN _ _ _ NaN _ _ _}
      - {series: 'a2ing_target_accuracy{job="nothing-sure"}', values: 0.95x40}
    alert_rule_test:
      - alertname: A2ingSureAccuracyLow
        eval_time: 40m
        exp_alerts:
          - exp_labels: {job: broken, severity: critical}
            exp_annotations:
              summary: a2ing's sure predictions are right less often than promised
              description: Their accuracy is 5 points below the target.
              runbook_url: docs/operate.md#a2ingsureaccuracylow
