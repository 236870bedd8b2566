# Prometheus rules; docs/alerts.md says what to do about each.
# Any node may run a comparison, so a fleet is taken to be the nodes that share `namespace` and `job`.
groups:
  - name: reckon
    rules:
      # An incomplete comparison gives NaN, which alone differs from itself. It must not clear drift.
      - alert: ReckonDrift
        expr: |
          reckon_differing_rows > 0
          or (
            last_over_time((reckon_differing_rows >= 0)[2d:1m]) > 0
            and reckon_differing_rows != reckon_differing_rows
          )
        labels: {severity: critical}
        annotations:
          summary: "{{ $value }} rows of {{ $labels.dataset }}/{{ $labels.table }} differ on {{ $labels.peer }}"

      # What was never compared has no timestamp: the second part is for such a peer, and the third for
      # a whole dataset. A node is its peers' peer too, so one that serves as the source is let off.
      - alert: ReckonUnverified
        expr: |
          (
            group by (namespace, job, dataset, table, peer) (reckon_last_verified_timestamp_seconds)
            unless on (namespace, job, dataset, table, peer)
              time() - max_over_time(reckon_last_verified_timestamp_seconds[26h]) < 26 * 3600
          ) or (
            group by (namespace, job, dataset, peer) (reckon_target_info)
            and on (namespace, job, dataset) reckon_last_verified_timestamp_seconds
            unless on (namespace, job, dataset, peer) reckon_last_verified_timestamp_seconds
            unless on (namespace, job, dataset, peer)
              time() - max_over_time(reckon_last_verified_timestamp_seconds[26h]) < 26 * 3600
            unless on (namespace, job, dataset, peer) last_over_time(reckon_source_info[26h])
          ) or (
            group by (namespace, job, dataset) (reckon_dataset_info)
            unless on (namespace, job, dataset) reckon_last_verified_timestamp_seconds
            unless on (namespace, job, dataset)
              time() - max_over_time(reckon_last_verified_timestamp_seconds[26h]) < 26 * 3600
          )
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dataset }}{{ with $labels.table }}/{{ . }}{{ end }}{{ with $labels.peer }} on {{ . }}{{ end }} has had no complete comparison in over a day"

      - alert: ReckonReplicationStopped
        expr: group by (namespace, job, dataset, peer) (reckon_replication_stopped == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "Replication of {{ $labels.dataset }} to {{ $labels.peer }} has stopped"

      # The second part is for a fleet of standbys alone: each leaves the periodic job to a primary, so
      # no node has a result, and none has a job under way.
      - alert: ReckonNoSource
        expr: |
          group by (namespace, job, dataset) (reckon_no_source == 1)
          or (
            group by (namespace, job, dataset) (reckon_job_due_timestamp_seconds)
            unless on (namespace, job, dataset) reckon_verdict
            unless on (namespace, job, dataset) reckon_job_due_timestamp_seconds < time() - 60
          )
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dataset }} has no single primary to compare with"

      # A job is late once the one after it is due too. The two alerts above say more, where they fire.
      - alert: ReckonJobOverdue
        expr: |
          time() - reckon_job_due_timestamp_seconds > reckon_job_interval_seconds
          unless on (namespace, job, instance, dataset) reckon_replication_stopped == 1
          unless on (namespace, job, instance, dataset) reckon_no_source == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A complete job of {{ $labels.dataset }} has been due on {{ $labels.instance }} for {{ $value | humanizeDuration }}"

      - alert: ReckonCertificateExpiring
        expr: reckon_certificate_expiry_timestamp_seconds - time() < 30 * 86400
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.certificate }}'s certificate on {{ $labels.instance }} {{ if gt $value 0.0 }}expires in {{ $value | humanizeDuration }}{{ else }}has expired, or cannot be read{{ end }}"

      - alert: ReckonReloadRefused
        expr: reckon_config_reload_failed == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has refused its edited config, and runs on the old one"

      - alert: ReckonStateStale
        expr: reckon_table_state{state="STALE"} == 1
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: "The state of {{ $labels.dataset }}/{{ $labels.table }} is stale, and is not being rebuilt"

      - alert: ReckonRetainedWal
        expr: reckon_retained_wal_bytes > 2 * 1024 ^ 3
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "The slot of {{ $labels.dataset }} holds back {{ $value | humanize1024 }}B of WAL"

      - alert: ReckonBlocksUpdates
        expr: reckon_follow_blocked_tables > 0
        labels: {severity: critical}
        annotations:
          summary: "Updates of {{ $value }} tables fail, because the publication that {{ $labels.dataset }} follows needs their replica identity"

      # increase() misses a counter that rose before its first scrape.
      - alert: ReckonFollowDisagreement
        expr: |
          increase(reckon_follow_disagreements_total[6h]) > 0
          or (reckon_follow_disagreements_total > 0 unless reckon_follow_disagreements_total offset 6h)
        labels: {severity: warning}
        annotations:
          summary: "A rescan found the followed state of {{ $labels.dataset }}/{{ $labels.table }} wrong"

      # Without metrics, none of the above can fire.
      - alert: ReckonDown
        expr: |
          (up == 0 and on (job, instance) last_over_time(reckon_build_info[7d]))
          or absent(reckon_build_info)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "No metrics come from {{ or $labels.instance \"any daemon\" }}"
