# Prometheus rules for sidecars that follow an hourly ranking. They take the job
# label to tell one ranking from another.
groups:
  - name: salesrank
    rules:
      - alert: SalesrankNotPublished
        # An age of an hour and a few minutes is normal. This allows one missed hour.
        expr: min by (job, ranking) (salesrank_data_age_seconds) > 2.5 * 3600 unless on (job, ranking) salesrank_pinned == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No sidecar has a ranking newer than {{ $value | humanizeDuration }}.
          action: Read the hourly job's log. It failed, a gate refused its file, or no sidecar can reach the store.

      - alert: SalesrankFromTheFuture
        # Such a ranking never looks old, so the alert above cannot fire.
        expr: salesrank_data_age_seconds < -2 * 3600
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} serves a ranking that is dated in the future."
          action: Check the publisher's clock and --at, and this node's clock. Then publish the real hour, or roll back.

      - alert: SalesrankSidecarBehind
        expr: max by (job, ranking) (salesrank_as_of_timestamp_seconds) - on (job, ranking) group_right salesrank_as_of_timestamp_seconds > 0
        for: 20m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} serves an older ranking than the others."
          action: Read its /v1/status for the last error, and check its disk budget.

      - alert: SalesrankNoRanking
        expr: salesrank_ready == 0 or salesrank_stale == 1
        for: 10m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} gives no badges: it has no version, or one past --max-age."
          action: Read its /v1/status for the last error.

      - alert: SalesrankStoreNotFollowed
        expr: time() - salesrank_last_sync_timestamp_seconds > 300
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} cannot follow the store, and serves what it has."
          action: Read its /v1/status. Check credentials, the public key and the disk budget.

      - alert: SalesrankLoadFailing
        expr: increase(salesrank_load_failures_total[30m]) > 0
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} could not load a local file."
          action: Look for a bad disk, or something else that writes to its directory.

      - alert: SalesrankHiddenListFailing
        expr: salesrank_list_files_failing == 1
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.instance }} cannot read a --hide or --filter file, so a recalled product may show."
          action: Its log names the file and the line.

      - alert: SalesrankPatchesFailing
        expr: increase(salesrank_patch_failures_total[3h]) > 1.5
        labels:
          severity: info
        annotations:
          summary: "{{ $labels.instance }} keeps falling back to full downloads."
          action: Ranks are right, but cost more bandwidth. Its log says why each patch failed.

      - alert: SalesrankLiveLagging
        # Only sidecars with --live have this metric. A pin switches live ranks off.
        expr: salesrank_live_lag_seconds > 60 unless salesrank_pinned == 1
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.instance }} gives live ranks that are {{ $value | humanizeDuration }} old."
          action: If all sidecars lag, read the publisher's log. Otherwise read live_error in this one's /v1/status.

      - alert: SalesrankStillPinned
        expr: max by (job, ranking) (salesrank_pinned) == 1
        for: 6h
        labels:
          severity: warning
        annotations:
          summary: A rollback has held the ranking still for six hours.
          action: Once new hours are sound, run salesrank rollback STORE --release.

      - alert: SalesrankNotScraped
        expr: absent(salesrank_ready)
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: No sidecar is being scraped, so no other salesrank alert can fire.
          action: Check --admin-listen and the scrape configuration.
