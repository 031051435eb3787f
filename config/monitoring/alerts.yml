groups:
  - name: leadhand
    rules:
      - alert: LeadhandDaemonDown
        expr: up{job="leadhand"} == 0 or absent(up{job="leadhand"})
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "leadhand does not answer scrapes"
          runbook: docs/monitoring.md#leadhanddaemondown

      - alert: LeadhandGoalWithoutProgress
        # One step may take an hour by default (`limits.step_timeout`).
        expr: leadhand_goal_progress_age_seconds > 90 * 60
        labels:
          severity: warning
        annotations:
          summary: "A running goal has made no progress for {{ $value | humanizeDuration }}"
          runbook: docs/monitoring.md#leadhandgoalwithoutprogress

      - alert: LeadhandLeadOutOfRestarts
        expr: leadhand_stalled_leads > 0
        labels:
          severity: critical
        annotations:
          summary: "A goal's Lead is out of restarts"
          runbook: docs/monitoring.md#leadhandleadoutofrestarts

      - alert: LeadhandDecisionWaitingLong
        expr: leadhand_oldest_decision_age_seconds > 60 * 60
        labels:
          severity: warning
        annotations:
          summary: "A decision has waited for {{ $value | humanizeDuration }}"
          runbook: docs/monitoring.md#leadhanddecisionwaitinglong

      - alert: LeadhandUsageNearLimit
        expr: leadhand_usage_window_used_ratio >= 0.9
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.app }} has used {{ $value | humanizePercentage }} of its {{ $labels.window }} window"
          runbook: docs/monitoring.md#leadhandusagenearlimit

      - alert: LeadhandRestartStorm
        expr: |
          sum without (actor) (increase(leadhand_actor_restarts_total[15m])) >= 5
          or changes(leadhand_process_start_time_seconds[15m]) >= 3
        labels:
          severity: critical
        annotations:
          summary: "The daemon or its actors keep restarting"
          runbook: docs/monitoring.md#leadhandrestartstorm

      - alert: LeadhandDiskLow
        # Well before goals pause, at `limits.min_free_mb`.
        expr: leadhand_free_disk_bytes < 5 * 1024 ^ 3
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "Only {{ $value | humanize1024 }}B are free for the state folder"
          runbook: docs/monitoring.md#leadhanddisklow
