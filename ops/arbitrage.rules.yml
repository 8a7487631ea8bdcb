# Prometheus alert rules for `paceline arb run --metrics-port`. List this file under rule_files.
groups:
  - name: paceline-arbitrage
    rules:
      - alert: ArbMonitoringOnly
        expr: arb_mode{component="engine"} == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The engine places no new orders. It has missed its SLO, or has not started.

      - alert: ArbCycleStalled
        expr: increase(arb_cycle_ms_count[2m]) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: The engine's cycle has stopped.

      - alert: ArbSlowDecisions
        # Over 5% beyond the bucket, which is exact where an interpolated p95 is not.
        expr: >-
          sum without (le) (rate(quote_to_submit_ms_bucket{le="250.0"}[5m]))
          / rate(quote_to_submit_ms_count[5m]) < 0.95
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: "The p95 from a quote to its decision is over 250 ms for {{ $labels.dex }}."

      - alert: ArbPricesFarApartInAge
        expr: >-
          sum without (le) (rate(compare_age_diff_ms_bucket{le="250.0"}[5m]))
          / rate(compare_age_diff_ms_count[5m]) < 0.95
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: The p95 of the gap in age between two prices is over 250 ms.

      - alert: ArbManyUncomparable
        expr: uncomparable_rate > 0.2
        for: 3m
        labels: { severity: warning }
        annotations:
          summary: Over 20% of comparisons are discarded. uncomparable_total has the reasons.

      - alert: ArbCircuitOpened
        expr: max_over_time(dex_circuit_open[5m]) == 1
        labels: { severity: warning }
        annotations:
          summary: Repeated 429s from Jupiter have opened the breaker.

      - alert: ArbFxMissing
        expr: fx_source_active{source="missing"} == 1
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: USDC/USDT is absent, disputed or off its peg, so nothing is compared.

      - alert: ArbStaleQuotes
        expr: arb_stale_share >= 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: A quarter or more of Jupiter's quotes are stale.
