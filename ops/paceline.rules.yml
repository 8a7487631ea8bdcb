# Prometheus alert rules. List this file under rule_files.
groups:
  - name: paceline
    rules:
      - alert: PacelineBanned
        expr: max by (venue, environment) (paceline_banned) == 1
        labels: { severity: critical }
        annotations:
          summary: "{{ $labels.venue }} has banned the IP. Not even cancels are sent."

      - alert: PacelineVenueRefusal
        # A series that is new at its first refusal shows no increase, but the pause does show.
        expr: >-
          sum by (venue, environment) (increase(paceline_venue_refusals_total[5m])) > 0
          or max by (venue, environment) (max_over_time(paceline_pause_remaining_seconds[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.venue }} refused a request for its rate."

      - alert: PacelineUsageHigh
        # The peak, because a window can fill and empty between two scrapes.
        expr: >-
          max by (venue, environment, limit) (
            paceline_limit_peak / (paceline_limit_capacity >= 5)
          ) > 0.7
        labels: { severity: warning }
        annotations:
          summary: >-
            The limit {{ $labels.limit }} of {{ $labels.venue }} has reached
            {{ $value | humanizePercentage }}.

      - alert: PacelineUnexplainedUsage
        expr: >-
          max by (venue, environment, limit) (
            avg_over_time(paceline_limit_unexplained[5m]) / paceline_limit_capacity
          ) > 0.1
        for: 10m
        labels: { severity: warning }
        annotations:
          summary: "Another program spends the limit {{ $labels.limit }} of {{ $labels.venue }}."

      - alert: PacelineOrdersRefused
        expr: >-
          sum by (bot, venue, environment) (
            increase(paceline_refused_requests_total{lane=~"exit|order"}[5m])
          ) > 0
        labels: { severity: critical }
        annotations:
          summary: "Orders or cancels of {{ $labels.bot }} were not sent to {{ $labels.venue }}."

      - alert: PacelineOrdersQueued
        expr: >-
          histogram_quantile(0.99, sum by (venue, environment, le) (
            rate(paceline_queue_seconds_bucket{lane=~"exit|order"}[5m])
          )) > 0.25
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "Over 1% of orders to {{ $labels.venue }} wait more than 250 ms for budget."

      - alert: PacelineRetriesGivenUp
        expr: sum by (bot, venue, environment) (increase(paceline_retries_given_up_total[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.bot }} gave up on a request to {{ $labels.venue }}."

      - alert: PacelineRunawayBot
        expr: max by (bot) (max_over_time(paceline_bot_paused_symbols[5m])) > 0
        labels: { severity: warning }
        annotations:
          summary: "{{ $labels.bot }} keeps sending orders that cannot succeed."

      - alert: PacelineStoreDown
        expr: max by (instance) (paceline_store_up) == 0
        for: 1m
        labels: { severity: critical }
        annotations:
          summary: "The shared budget is out of reach. Bots can send only exits."

      - alert: PacelineMetricsMissing
        expr: absent(paceline_store_up)
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: "No paceline metrics arrive, so none of its other alerts can fire."
