# promtool test rules ops/paceline.rules.test.yml
rule_files: [paceline.rules.yml]
evaluation_interval: 1m
tests:
  - name: a ban
    interval: 1m
    input_series:
      - series: 'paceline_banned{venue="binance",environment="production",limit="ip"}'
        values: 0 0 1
    alert_rule_test:
      - { alertname: PacelineBanned, eval_time: 1m, exp_alerts: [] }
      - alertname: PacelineBanned
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: critical, venue: binance, environment: production }
            exp_annotations:
              summary: binance has banned the IP. Not even cancels are sent.

  - name: a refusal, until five minutes have passed
    interval: 1m
    input_series:
      - series: 'paceline_venue_refusals_total{venue="binance",environment="production"}'
        values: 0 0 1+0x10
    alert_rule_test:
      - { alertname: PacelineVenueRefusal, eval_time: 9m, exp_alerts: [] }
      - alertname: PacelineVenueRefusal
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning, venue: binance, environment: production }
            exp_annotations:
              summary: binance refused a request for its rate.

  - name: a refusal of a bot's first request
    interval: 1m
    input_series:
      - series: 'paceline_venue_refusals_total{venue="binance",environment="production"}'
        values: _ _ 1 1
      - series: 'paceline_pause_remaining_seconds{venue="binance",environment="production"}'
        values: 0 0 20 0
    alert_rule_test:
      - { alertname: PacelineVenueRefusal, eval_time: 1m, exp_alerts: [] }
      - alertname: PacelineVenueRefusal
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: warning, venue: binance, environment: production }
            exp_annotations:
              summary: binance refused a request for its rate.

  - name: usage above 70%, but not of a tiny limit
    interval: 1m
    input_series:
      - series: 'paceline_limit_peak{venue="binance",environment="production",limit="weight"}'
        values: 4200 4500
      - series: 'paceline_limit_capacity{venue="binance",environment="production",limit="weight"}'
        values: 6000 6000
      - series: 'paceline_limit_peak{venue="binance",environment="production",limit="tiny"}'
        values: 1 1
      - series: 'paceline_limit_capacity{venue="binance",environment="production",limit="tiny"}'
        values: 1 1
    alert_rule_test:
      - { alertname: PacelineUsageHigh, eval_time: 0m, exp_alerts: [] }
      - alertname: PacelineUsageHigh
        eval_time: 1m
        exp_alerts:
          - exp_labels: { severity: warning, venue: binance, environment: production, limit: weight }
            exp_annotations:
              summary: The limit weight of binance has reached 75%.

  - name: lasting usage by another program
    interval: 1m
    input_series:
      - series: 'paceline_limit_unexplained{venue="binance",environment="production",limit="weight"}'
        values: 900+0x15
      - series: 'paceline_limit_capacity{venue="binance",environment="production",limit="weight"}'
        values: 6000+0x15
    alert_rule_test:
      - { alertname: PacelineUnexplainedUsage, eval_time: 9m, exp_alerts: [] }
      - alertname: PacelineUnexplainedUsage
        eval_time: 11m
        exp_alerts:
          - exp_labels: { severity: warning, venue: binance, environment: production, limit: weight }
            exp_annotations:
              summary: Another program spends the limit weight of binance.

  - name: refused orders, but not refused data
    interval: 1m
    input_series:
      - series: 'paceline_refused_requests_total{venue="binance",environment="production",bot="grid",lane="order"}'
        values: 0 0 0 2
      - series: 'paceline_refused_requests_total{venue="binance",environment="production",bot="grid",lane="market"}'
        values: 0+9x3
    alert_rule_test:
      - { alertname: PacelineOrdersRefused, eval_time: 2m, exp_alerts: [] }
      - alertname: PacelineOrdersRefused
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, venue: binance, environment: production, bot: grid }
            exp_annotations:
              summary: Orders or cancels of grid were not sent to binance.

  - name: orders that wait
    interval: 1m
    input_series:
      - series: 'paceline_queue_seconds_bucket{venue="binance",environment="production",lane="order",le="0.25"}'
        values: 0+90x10
      - series: 'paceline_queue_seconds_bucket{venue="binance",environment="production",lane="order",le="1.0"}'
        values: 0+100x10
      - series: 'paceline_queue_seconds_bucket{venue="binance",environment="production",lane="order",le="+Inf"}'
        values: 0+100x10
    alert_rule_test:
      - { alertname: PacelineOrdersQueued, eval_time: 3m, exp_alerts: [] }
      - alertname: PacelineOrdersQueued
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning, venue: binance, environment: production }
            exp_annotations:
              summary: Over 1% of orders to binance wait more than 250 ms for budget.

  - name: retries given up
    interval: 1m
    input_series:
      - series: 'paceline_retries_given_up_total{venue="binance",environment="production",bot="grid"}'
        values: 0 0 1
    alert_rule_test:
      - { alertname: PacelineRetriesGivenUp, eval_time: 1m, exp_alerts: [] }
      - alertname: PacelineRetriesGivenUp
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, venue: binance, environment: production, bot: grid }
            exp_annotations:
              summary: grid gave up on a request to binance.

  - name: a runaway bot, between two of its pauses
    interval: 1m
    input_series:
      - series: 'paceline_bot_paused_symbols{bot="grid"}'
        values: 0 1 0
    alert_rule_test:
      - { alertname: PacelineRunawayBot, eval_time: 0m, exp_alerts: [] }
      - alertname: PacelineRunawayBot
        eval_time: 2m
        exp_alerts:
          - exp_labels: { severity: warning, bot: grid }
            exp_annotations:
              summary: grid keeps sending orders that cannot succeed.

  - name: a store that stays down
    interval: 1m
    input_series:
      - series: 'paceline_store_up{instance="a"}'
        values: 1 0 0 0
    alert_rule_test:
      - { alertname: PacelineStoreDown, eval_time: 1m, exp_alerts: [] }
      - alertname: PacelineStoreDown
        eval_time: 3m
        exp_alerts:
          - exp_labels: { severity: critical, instance: a }
            exp_annotations:
              summary: The shared budget is out of reach. Bots can send only exits.

  - name: an exporter that has gone
    interval: 1m
    input_series:
      - series: 'paceline_store_up'
        values: 1 stale
    alert_rule_test:
      - { alertname: PacelineMetricsMissing, eval_time: 3m, exp_alerts: [] }
      - alertname: PacelineMetricsMissing
        eval_time: 8m
        exp_alerts:
          - exp_labels: { severity: warning }
            exp_annotations:
              summary: No paceline metrics arrive, so none of its other alerts can fire.
