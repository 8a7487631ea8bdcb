# promtool test rules ops/arbitrage.rules.test.yml
rule_files: [arbitrage.rules.yml]
evaluation_interval: 1m
tests:
  - interval: 1m
    input_series:
      - series: 'arb_mode{component="engine"}'
        values: 1x4 0x9
    alert_rule_test:
      - { alertname: ArbMonitoringOnly, eval_time: 5m, exp_alerts: [] }
      - alertname: ArbMonitoringOnly
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, component: engine }
            exp_annotations:
              summary: The engine places no new orders. It has missed its SLO, or has not started.

  - interval: 1m
    input_series:
      - series: 'arb_cycle_ms_count'
        values: 0+120x4 480x9
    alert_rule_test:
      - { alertname: ArbCycleStalled, eval_time: 5m, exp_alerts: [] }
      - alertname: ArbCycleStalled
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: critical }
            exp_annotations:
              summary: The engine's cycle has stopped.

  - interval: 1m
    input_series:
      - series: 'quote_to_submit_ms_bucket{dex="jupiter",le="250.0"}'
        values: 0+96x5 574+94x10
      - series: 'quote_to_submit_ms_count{dex="jupiter"}'
        values: 0+100x16
    alert_rule_test:
      - { alertname: ArbSlowDecisions, eval_time: 5m, exp_alerts: [] }
      - alertname: ArbSlowDecisions
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning, dex: jupiter }
            exp_annotations:
              summary: The p95 from a quote to its decision is over 250 ms for jupiter.

  - interval: 1m
    input_series:
      - series: 'compare_age_diff_ms_bucket{le="250.0"}'
        values: 0+96x5 574+94x10
      - series: 'compare_age_diff_ms_count'
        values: 0+100x16
    alert_rule_test:
      - { alertname: ArbPricesFarApartInAge, eval_time: 5m, exp_alerts: [] }
      - alertname: ArbPricesFarApartInAge
        eval_time: 15m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: The p95 of the gap in age between two prices is over 250 ms.

  - interval: 1m
    input_series:
      - series: 'uncomparable_rate'
        values: 0.2x4 0.21x9
    alert_rule_test:
      - { alertname: ArbManyUncomparable, eval_time: 7m, exp_alerts: [] }
      - alertname: ArbManyUncomparable
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Over 20% of comparisons are discarded. uncomparable_total has the reasons.

  - interval: 1m
    input_series:
      - series: 'dex_circuit_open'
        values: 0x4 1 0x9
    alert_rule_test:
      - { alertname: ArbCircuitOpened, eval_time: 4m, exp_alerts: [] }
      - alertname: ArbCircuitOpened
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: Repeated 429s from Jupiter have opened the breaker.

  - interval: 1m
    input_series:
      - series: 'fx_source_active{source="missing"}'
        values: 0x4 1x9
    alert_rule_test:
      - { alertname: ArbFxMissing, eval_time: 5m, exp_alerts: [] }
      - alertname: ArbFxMissing
        eval_time: 6m
        exp_alerts:
          - exp_labels: { severity: critical, source: missing }
            exp_annotations:
              summary: USDC/USDT is absent, disputed or off its peg, so nothing is compared.

  - interval: 1m
    input_series:
      - series: 'arb_stale_share'
        values: 0.24x4 0.25x9
    alert_rule_test:
      - { alertname: ArbStaleQuotes, eval_time: 9m, exp_alerts: [] }
      - alertname: ArbStaleQuotes
        eval_time: 10m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: A quarter or more of Jupiter's quotes are stale.
