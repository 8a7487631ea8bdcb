"""The limit of each public OKX endpoint, after its v5 docs. They count for the IP."""

from paceline.sim.rates import Rates

DOCUMENTED: Rates = {
    (100, 2): "GET:market/trades",
    (40, 2): """
        GET:market/books GET:market/candles GET:market/sprd-candles
        GET:public/delivery-exercise-history GET:public/settlement-history
    """,
    (20, 2): """
        GET:market/block-ticker GET:market/block-tickers GET:market/call-auction-details
        GET:market/history-candles GET:market/history-mark-price-candles GET:market/history-trades
        GET:market/index-candles GET:market/index-components GET:market/index-tickers
        GET:market/mark-price-candles GET:market/option/instrument-family-trades
        GET:market/sprd-history-candles GET:market/sprd-ticker GET:market/ticker GET:market/tickers
        GET:public/block-trades GET:public/instruments GET:public/open-interest
        GET:public/opt-summary GET:public/option-trades GET:public/premium-history
        GET:public/price-limit GET:public/underlying GET:sprd/books GET:sprd/public-trades
        GET:sprd/spreads GET:tradingBot/grid/ai-param POST:tradingBot/grid/min-investment
        GET:tradingBot/public/rsi-back-testing
    """,
    (6, 1): """
        GET:asset/exchange-list GET:finance/savings/lending-rate-history
        GET:finance/savings/lending-rate-summary GET:finance/stable-rewards/apy-history
        GET:finance/staking-defi/eth/apy-history GET:finance/staking-defi/sol/apy-history
    """,
    (10, 2): """
        GET:market/books-full GET:market/history-index-candles GET:public/convert-contract-coin
        GET:public/estimated-price GET:public/estimated-settlement-info
        GET:public/event-contract/events GET:public/event-contract/markets
        GET:public/event-contract/series GET:public/funding-rate GET:public/funding-rate-history
        GET:public/insurance-fund GET:public/mark-price GET:public/position-tiers GET:public/time
        GET:rubik/stat/contracts/open-interest-history
    """,
    (5, 2): """
        GET:copytrading/public-config GET:copytrading/public-copy-traders
        GET:copytrading/public-current-subpositions GET:copytrading/public-lead-traders
        GET:copytrading/public-pnl GET:copytrading/public-preference-currency
        GET:copytrading/public-stats GET:copytrading/public-subpositions-history
        GET:copytrading/public-weekly-pnl GET:public/instrument-tick-bands
        GET:public/market-data-history GET:rfq/public-trades
        GET:rubik/stat/contracts/long-short-account-ratio
        GET:rubik/stat/contracts/long-short-account-ratio-contract
        GET:rubik/stat/contracts/long-short-account-ratio-contract-top-trader
        GET:rubik/stat/contracts/long-short-position-ratio-contract-top-trader
        GET:rubik/stat/contracts/open-interest-volume GET:rubik/stat/margin/loan-ratio
        GET:rubik/stat/option/open-interest-volume GET:rubik/stat/option/open-interest-volume-expiry
        GET:rubik/stat/option/open-interest-volume-ratio
        GET:rubik/stat/option/open-interest-volume-strike GET:rubik/stat/option/taker-block-volume
        GET:rubik/stat/taker-volume GET:rubik/stat/taker-volume-contract
        GET:rubik/stat/trading-data/support-coin GET:support/announcements
        GET:tradingBot/grid/grid-quantity
    """,
    (2, 2): """
        GET:market/platform-24-volume GET:public/discount-rate-interest-free-quota
        GET:public/interest-rate-loan-quota
    """,
    (10, 10): "GET:market/books-sbe",
    (1, 2): "GET:market/exchange-rate GET:support/announcement-types",
    (1, 5): "GET:public/economic-calendar GET:system/status",
}

# Absent from the docs, so held to the rate that ccxt keeps.
UNDOCUMENTED: Rates = {
    (40, 2): "GET:market/books-rpi",
    (20, 2): """
        GET:market/call-auction-detail GET:public/corporate-actions
        GET:public/delta-hedge-currencies GET:sprd/ticker GET:tradingBot/grid/min-investment
    """,
    (12, 2): "GET:market/books-lite",
    (6, 2): """
        GET:finance/fixed-loan/lending-apy-history GET:finance/fixed-loan/lending-offers
        GET:finance/fixed-loan/pending-lending-volume
    """,
    (5, 2): "GET:public/mm-instrument-types",
    (2, 2): "GET:public/vip-interest-rate-loan-quota",
    (1, 2): "GET:support/announcements-types",
    (1, 5): "GET:market/open-oracle",
}
