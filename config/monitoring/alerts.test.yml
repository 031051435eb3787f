# promtool test rules alerts.test.yml
rule_files:
  - alerts.yml

tests:
  - name: a short restart is not an outage, and a long one is
    interval: 1m
    input_series:
      - series: up{job="leadhand"}
        values: 1 0 1 1 0 0 0 1
    alert_rule_test:
      - { eval_time: 1m, alertname: LeadhandDaemonDown, exp_alerts: [] }
      - { eval_time: 5m, alertname: LeadhandDaemonDown, exp_alerts: [] }
      - { eval_time: 7m, alertname: LeadhandDaemonDown, exp_alerts: [] }
      - eval_time: 6m
        alertname: LeadhandDaemonDown
        exp_alerts:
          - exp_labels: { job: leadhand, severity: critical }
            exp_annotations:
              summary: leadhand does not answer scrapes
              runbook: docs/monitoring.md#leadhanddaemondown

  - name: a job that is not configured is an outage
    interval: 1m
    input_series:
      - series: up{job="other"}
        values: 1x5
    alert_rule_test:
      - { eval_time: 1m, alertname: LeadhandDaemonDown, exp_alerts: [] }
      - eval_time: 3m
        alertname: LeadhandDaemonDown
        exp_alerts:
          - exp_labels: { job: leadhand, severity: critical }
            exp_annotations:
              summary: leadhand does not answer scrapes
              runbook: docs/monitoring.md#leadhanddaemondown

  - name: an hour is one long step, and progress ends the alert
    interval: 1m
    input_series:
      - series: leadhand_goal_progress_age_seconds
        values: 0+60x100 0
    alert_rule_test:
      - { eval_time: 60m, alertname: LeadhandGoalWithoutProgress, exp_alerts: [] }
      - { eval_time: 101m, alertname: LeadhandGoalWithoutProgress, exp_alerts: [] }
      - eval_time: 95m
        alertname: LeadhandGoalWithoutProgress
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A running goal has made no progress for 1h 35m 0s
              runbook: docs/monitoring.md#leadhandgoalwithoutprogress

  - name: a stalled Lead, until it is answered
    interval: 1m
    input_series:
      - series: leadhand_stalled_leads
        values: 0 1 0
    alert_rule_test:
      - { eval_time: 0m, alertname: LeadhandLeadOutOfRestarts, exp_alerts: [] }
      - { eval_time: 2m, alertname: LeadhandLeadOutOfRestarts, exp_alerts: [] }
      - eval_time: 1m
        alertname: LeadhandLeadOutOfRestarts
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: A goal's Lead is out of restarts
              runbook: docs/monitoring.md#leadhandleadoutofrestarts

  - name: a decision, from its second hour until it is answered
    interval: 1m
    input_series:
      - series: leadhand_oldest_decision_age_seconds
        values: 0+60x70 0
    alert_rule_test:
      - { eval_time: 59m, alertname: LeadhandDecisionWaitingLong, exp_alerts: [] }
      - { eval_time: 71m, alertname: LeadhandDecisionWaitingLong, exp_alerts: [] }
      - eval_time: 65m
        alertname: LeadhandDecisionWaitingLong
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A decision has waited for 1h 5m 0s
              runbook: docs/monitoring.md#leadhanddecisionwaitinglong

  - name: only the full window, until it resets
    interval: 1m
    input_series:
      - series: leadhand_usage_window_used_ratio{app="claude", window="five_hour"}
        values: 0.89 0.95 stale
      - series: leadhand_usage_window_used_ratio{app="claude", window="weekly"}
        values: 0.4x2
    alert_rule_test:
      - { eval_time: 0m, alertname: LeadhandUsageNearLimit, exp_alerts: [] }
      - { eval_time: 2m, alertname: LeadhandUsageNearLimit, exp_alerts: [] }
      - eval_time: 1m
        alertname: LeadhandUsageNearLimit
        exp_alerts:
          - exp_labels: { app: claude, window: five_hour, severity: warning }
            exp_annotations:
              summary: claude has used 95% of its five_hour window
              runbook: docs/monitoring.md#leadhandusagenearlimit

  - name: one failed actor is no storm, and six are
    interval: 1m
    input_series:
      - series: leadhand_actor_restarts_total{actor="goal"}
        values: 0x15 1x15 4x20
      - series: leadhand_actor_restarts_total{actor="worker"}
        values: 0x31 3x20
    alert_rule_test:
      - { eval_time: 20m, alertname: LeadhandRestartStorm, exp_alerts: [] }
      - { eval_time: 50m, alertname: LeadhandRestartStorm, exp_alerts: [] }
      - eval_time: 35m
        alertname: LeadhandRestartStorm
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The daemon or its actors keep restarting
              runbook: docs/monitoring.md#leadhandrestartstorm

  - name: one restart of the daemon is no storm, and three are
    interval: 1m
    input_series:
      - series: leadhand_process_start_time_seconds
        values: 1 2 2 3 4x20
    alert_rule_test:
      - { eval_time: 2m, alertname: LeadhandRestartStorm, exp_alerts: [] }
      - { eval_time: 20m, alertname: LeadhandRestartStorm, exp_alerts: [] }
      - eval_time: 4m
        alertname: LeadhandRestartStorm
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The daemon or its actors keep restarting
              runbook: docs/monitoring.md#leadhandrestartstorm

  - name: a dip during a build is not low disk
    interval: 1m
    input_series:
      - series: leadhand_free_disk_bytes
        values: 1e10 1e9 1e10 1073741824x6
    alert_rule_test:
      - { eval_time: 1m, alertname: LeadhandDiskLow, exp_alerts: [] }
      - { eval_time: 7m, alertname: LeadhandDiskLow, exp_alerts: [] }
      - eval_time: 8m
        alertname: LeadhandDiskLow
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Only 1GiB are free for the state folder
              runbook: docs/monitoring.md#leadhanddisklow
