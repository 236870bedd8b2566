# For `promtool test rules`: the alerts that fire within minutes. The clock starts at 0.
rule_files: [../../deploy/monitoring/alerts.yaml]
evaluation_interval: 1m
tests:
  - name: stopped replication fires once for all tables, and ends when it runs again
    interval: 1m
    input_series:
      - {series: 'reckon_replication_stopped{dataset="d",table="t",peer="p"}', values: 0 0 1x5 0x5}
      - {series: 'reckon_replication_stopped{dataset="d",table="u",peer="p"}', values: 0 0 1x5 0x5}
      - {series: 'reckon_replication_stopped{dataset="d",table="t",peer="brief"}', values: 0 0 1 0x10}
    alert_rule_test:
      - {eval_time: 3m, alertname: ReckonReplicationStopped}
      - eval_time: 4m
        alertname: ReckonReplicationStopped
        exp_alerts:
          - exp_labels: {severity: critical, dataset: d, peer: p}
            exp_annotations: {summary: Replication of d to p has stopped}
      - {eval_time: 8m, alertname: ReckonReplicationStopped}

  - name: two primaries or only standbys are no source, but a failover or a long first job is
    interval: 1m
    input_series:
      - {series: 'reckon_no_source{dataset="split",instance="a"}', values: 1x10}
      - {series: 'reckon_no_source{dataset="split",instance="b"}', values: 1x10}
      - {series: 'reckon_no_source{dataset="failover",instance="a"}', values: 1 1 1 0x10}
      - {series: 'reckon_job_due_timestamp_seconds{dataset="standbys",instance="a"}', values: 30+60x10}
      - {series: 'reckon_job_due_timestamp_seconds{dataset="standbys",instance="b"}', values: 30+60x10}
      - {series: 'reckon_job_due_timestamp_seconds{dataset="first",instance="a"}', values: 30x10}
      - {series: 'reckon_job_due_timestamp_seconds{dataset="first",instance="b"}', values: 30+60x10}
      - {series: 'reckon_job_due_timestamp_seconds{dataset="well",instance="a"}', values: 30+60x10}
      - {series: 'reckon_job_due_timestamp_seconds{dataset="well",instance="b"}', values: 30+60x10}
      - {series: 'reckon_verdict{dataset="well",instance="a",verdict="same"}', values: 1x10}
    alert_rule_test:
      - {eval_time: 4m, alertname: ReckonNoSource}
      - eval_time: 5m
        alertname: ReckonNoSource
        exp_alerts:
          - exp_labels: {severity: critical, dataset: split}
            exp_annotations: {summary: split has no single primary to compare with}
          - exp_labels: {severity: critical, dataset: standbys}
            exp_annotations: {summary: standbys has no single primary to compare with}

  - name: a job is overdue by its own interval, unless another alert says why
    interval: 1m
    input_series:
      - {series: 'reckon_job_interval_seconds{dataset="often",instance="a"}', values: 60x200}
      - {series: 'reckon_job_due_timestamp_seconds{dataset="often",instance="a"}', values: 0x9 600+60x190}
      - {series: 'reckon_job_interval_seconds{dataset="hourly",instance="a"}', values: 3600x200}
      - {series: 'reckon_job_due_timestamp_seconds{dataset="hourly",instance="a"}', values: 0x200}
      - {series: 'reckon_job_interval_seconds{dataset="stopped",instance="a"}', values: 60x200}
      - {series: 'reckon_job_due_timestamp_seconds{dataset="stopped",instance="a"}', values: 0x200}
      - {series: 'reckon_replication_stopped{dataset="stopped",instance="a",peer="p"}', values: 1x200}
    alert_rule_test:
      - {eval_time: 6m, alertname: ReckonJobOverdue}
      - eval_time: 7m
        alertname: ReckonJobOverdue
        exp_alerts:
          - exp_labels: {severity: warning, dataset: often, instance: a}
            exp_annotations: {summary: A complete job of often has been due on a for 7m 0s}
      - {eval_time: 65m, alertname: ReckonJobOverdue}
      - eval_time: 66m
        alertname: ReckonJobOverdue
        exp_alerts:
          - exp_labels: {severity: warning, dataset: hourly, instance: a}
            exp_annotations: {summary: A complete job of hourly has been due on a for 1h 6m 0s}

  - name: a certificate is announced thirty days before it expires, until it is renewed
    interval: 1m
    input_series:
      - series: reckon_certificate_expiry_timestamp_seconds{certificate="node",instance="a"}
        values: 2592600x29 99999999x9
      - series: reckon_certificate_expiry_timestamp_seconds{certificate="authority",instance="a"}
        values: 99999999x19 0x19
    alert_rule_test:
      - {eval_time: 20m, alertname: ReckonCertificateExpiring}
      - eval_time: 21m
        alertname: ReckonCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, certificate: node, instance: a}
            exp_annotations: {summary: The node's certificate on a expires in 29d 23h 49m 0s}
      - eval_time: 31m
        alertname: ReckonCertificateExpiring
        exp_alerts:
          - exp_labels: {severity: warning, certificate: authority, instance: a}
            exp_annotations: {summary: "The authority's certificate on a has expired, or cannot be read"}

  - name: a refused reload fires if nobody mends the file
    interval: 1m
    input_series:
      - {series: 'reckon_config_reload_failed{instance="a"}', values: 1x10}
      - {series: 'reckon_config_reload_failed{instance="b"}', values: 1 1 0x10}
    alert_rule_test:
      - eval_time: 5m
        alertname: ReckonReloadRefused
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations: {summary: "a has refused its edited config, and runs on the old one"}
