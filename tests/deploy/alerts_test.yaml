# For `promtool test rules`. Its clock starts at 0, so a timestamp of 0 is old only after 26 hours.
rule_files: [../../deploy/monitoring/alerts.yaml]
evaluation_interval: 5m
tests:
  - name: drift outlasts an incomplete comparison, and ends with a clean one
    interval: 5m
    input_series:
      - series: reckon_differing_rows{dataset="d",table="t",peer="p"}
        values: 0 NaN 3 3 NaN NaN 0 NaN
    alert_rule_test:
      - {eval_time: 0m, alertname: ReckonDrift}
      - {eval_time: 5m, alertname: ReckonDrift}
      - eval_time: 10m
        alertname: ReckonDrift
        exp_alerts: &drift
          - exp_labels: {severity: critical, dataset: d, table: t, peer: p}
            exp_annotations: {summary: 3 rows of d/t differ on p}
      - {eval_time: 25m, alertname: ReckonDrift, exp_alerts: *drift}
      - {eval_time: 30m, alertname: ReckonDrift}
      - {eval_time: 35m, alertname: ReckonDrift}

  - name: a peer that is old or never complete is unverified, beside one that is fresh
    interval: 5m
    input_series:
      - {series: 'reckon_dataset_info{dataset="d",instance="a"}', values: 1x400}
      - {series: 'reckon_dataset_info{dataset="d",instance="b"}', values: 1x400}
      - series: reckon_last_verified_timestamp_seconds{dataset="d",table="t",peer="fresh",instance="a"}
        values: 0+300x400
      # What another node once found does not count against the newer result.
      - series: reckon_last_verified_timestamp_seconds{dataset="d",table="t",peer="fresh",instance="b"}
        values: 0x400
      - series: reckon_last_verified_timestamp_seconds{dataset="d",table="t",peer="never",instance="a"}
        values: 0x400
      - series: reckon_last_verified_timestamp_seconds{dataset="d",table="t",peer="old",instance="a"}
        values: 7200x400
    alert_rule_test:
      - {eval_time: 27h, alertname: ReckonUnverified}
      - eval_time: 29h
        alertname: ReckonUnverified
        exp_alerts:
          - &never
            exp_labels: {severity: warning, dataset: d, table: t, peer: never}
            exp_annotations: {summary: d/t on never has had no complete comparison in over a day}
      - eval_time: 31h
        alertname: ReckonUnverified
        exp_alerts:
          - *never
          - exp_labels: {severity: warning, dataset: d, table: t, peer: old}
            exp_annotations: {summary: d/t on old has had no complete comparison in over a day}

  - name: a peer that was never compared is unverified, unless it is the source
    interval: 5m
    input_series:
      - {series: 'reckon_target_info{dataset="d",peer="b",instance="a"}', values: 1x40}
      - {series: 'reckon_target_info{dataset="d",peer="left-out",instance="a"}', values: 1x40}
      - {series: 'reckon_target_info{dataset="d",peer="a",instance="b"}', values: 1x40}
      - {series: 'reckon_source_info{dataset="d",peer="a",instance="a"}', values: 1x40}
      - series: reckon_last_verified_timestamp_seconds{dataset="d",table="t",peer="b",instance="a"}
        values: 0+300x40
    alert_rule_test:
      - {eval_time: 1h, alertname: ReckonUnverified}
      - eval_time: 3h
        alertname: ReckonUnverified
        exp_alerts:
          - exp_labels: {severity: warning, dataset: d, peer: left-out}
            exp_annotations: {summary: d on left-out has had no complete comparison in over a day}

  - name: a dataset that was never compared is unverified, whatever another fleet does
    interval: 5m
    input_series:
      - {series: 'reckon_dataset_info{dataset="d",job="idle"}', values: 1x40}
      - {series: 'reckon_target_info{dataset="d",peer="p",job="idle"}', values: 1x40}
      - {series: 'reckon_dataset_info{dataset="d",job="restarted"}', values: 1x40}
      - series: reckon_last_verified_timestamp_seconds{dataset="d",table="t",peer="p",job="restarted"}
        values: 1 1 stale
    alert_rule_test:
      - {eval_time: 1h, alertname: ReckonUnverified}
      - eval_time: 3h
        alertname: ReckonUnverified
        exp_alerts:
          - exp_labels: {severity: warning, dataset: d, job: idle}
            exp_annotations: {summary: d has had no complete comparison in over a day}

  - name: stale state and retained WAL count only if they last
    interval: 5m
    input_series:
      - {series: 'reckon_table_state{dataset="d",table="stuck",state="STALE"}', values: 1x40}
      - {series: 'reckon_table_state{dataset="d",table="rebuilt",state="STALE"}', values: 1x5 0x34}
      - {series: 'reckon_table_state{dataset="d",table="rebuilt",state="READY"}', values: 0x5 1x34}
      - {series: 'reckon_retained_wal_bytes{dataset="behind"}', values: 3221225472x5}
      - {series: 'reckon_retained_wal_bytes{dataset="burst"}', values: 0x3 3221225472 0}
    alert_rule_test:
      - {eval_time: 20m, alertname: ReckonStateStale}
      - eval_time: 3h
        alertname: ReckonStateStale
        exp_alerts:
          - exp_labels: {severity: warning, dataset: d, table: stuck, state: STALE}
            exp_annotations: {summary: "The state of d/stuck is stale, and is not being rebuilt"}
      - eval_time: 20m
        alertname: ReckonRetainedWal
        exp_alerts:
          - exp_labels: {severity: warning, dataset: behind}
            exp_annotations: {summary: The slot of behind holds back 3GiB of WAL}

  - name: blocked updates fire at once, and clear
    interval: 5m
    input_series:
      - {series: 'reckon_follow_blocked_tables{dataset="fine"}', values: 0x10}
      - {series: 'reckon_follow_blocked_tables{dataset="d"}', values: 0 2 2 0}
    alert_rule_test:
      - eval_time: 5m
        alertname: ReckonBlocksUpdates
        exp_alerts:
          - exp_labels: {severity: critical, dataset: d}
            exp_annotations:
              summary: Updates of 2 tables fail, because the publication that d follows needs their replica identity
      - {eval_time: 15m, alertname: ReckonBlocksUpdates}

  - name: a disagreement fires for a while, even as a counter's first sample
    interval: 5m
    input_series:
      - {series: 'reckon_follow_disagreements_total{dataset="d",table="quiet"}', values: 0x200}
      - {series: 'reckon_follow_disagreements_total{dataset="d",table="rose"}', values: 0x80 1x119}
      - {series: 'reckon_follow_disagreements_total{dataset="d",table="new"}', values: _x80 1x119}
    alert_rule_test:
      - eval_time: 8h
        alertname: ReckonFollowDisagreement
        exp_alerts:
          - exp_labels: {severity: warning, dataset: d, table: rose}
            exp_annotations: {summary: A rescan found the followed state of d/rose wrong}
          - exp_labels: {severity: warning, dataset: d, table: new}
            exp_annotations: {summary: A rescan found the followed state of d/new wrong}
      - {eval_time: 14h, alertname: ReckonFollowDisagreement}

  - name: one daemon is down, and then all of them
    interval: 5m
    input_series:
      - {series: 'up{job="j",instance="a"}', values: 1 0x7 stale}
      - {series: 'up{job="j",instance="other-program"}', values: 0x20}
      - {series: 'reckon_build_info{job="j",instance="a"}', values: 1 stale}
      - {series: 'reckon_build_info{job="j",instance="b"}', values: 1x8 stale}
    alert_rule_test:
      - eval_time: 30m
        alertname: ReckonDown
        exp_alerts:
          - exp_labels: {severity: warning, job: j, instance: a}
            exp_annotations: {summary: No metrics come from a}
      - eval_time: 90m
        alertname: ReckonDown
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No metrics come from any daemon}
