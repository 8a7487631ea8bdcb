"""The limit of each private OKX endpoint, after its v5 docs. They count for each account."""

from paceline.sim.rates import Rates

DOCUMENTED: Rates = {
    (300, 2): """
        POST:trade/amend-batch-orders POST:trade/batch-orders POST:trade/cancel-batch-orders
    """,
    (60, 2): """
        POST:trade/amend-order POST:trade/cancel-order GET:trade/fills GET:trade/order
        POST:trade/order GET:trade/orders-pending
    """,
    (50, 2): "POST:rfq/cancel-quote POST:rfq/create-quote",
    (40, 2): "GET:trade/orders-history",
    (10, 1): """
        POST:asset/convert/estimate-quote POST:asset/convert/trade GET:asset/transfer-state
        POST:fiat/buy-sell/quote
    """,
    (20, 2): """
        GET:account/instruments GET:account/leverage-info GET:account/max-avail-size
        GET:account/max-loan GET:account/max-size GET:account/max-withdrawal
        POST:account/position/margin-balance POST:account/set-leverage
        POST:account/set-settle-currency GET:account/subaccount/max-withdrawal GET:account/subtypes
        POST:copytrading/algo-order POST:copytrading/close-subposition
        GET:copytrading/current-subpositions GET:copytrading/subpositions-history
        POST:sprd/amend-order POST:sprd/cancel-order GET:sprd/order POST:sprd/order
        GET:sprd/orders-history GET:sprd/orders-history-archive GET:sprd/trades
        POST:trade/amend-algos POST:trade/cancel-algos POST:trade/close-position
        GET:trade/order-algo POST:trade/order-algo GET:trade/orders-algo-history
        GET:trade/orders-algo-pending GET:trade/orders-history-archive
        POST:tradingBot/dca/amend-order-algo POST:tradingBot/dca/create
        GET:tradingBot/dca/cycle-list GET:tradingBot/dca/history-list POST:tradingBot/dca/margin/add
        POST:tradingBot/dca/margin/reduce GET:tradingBot/dca/ongoing-list GET:tradingBot/dca/orders
        POST:tradingBot/dca/orders/manual-buy GET:tradingBot/dca/position-details
        POST:tradingBot/dca/settings/reinvestment POST:tradingBot/dca/settings/take-profit
        POST:tradingBot/dca/stop POST:tradingBot/grid/adjust-investment
        POST:tradingBot/grid/amend-algo-basic-param POST:tradingBot/grid/amend-order-algo
        POST:tradingBot/grid/cancel-close-order POST:tradingBot/grid/close-position
        POST:tradingBot/grid/compute-margin-balance POST:tradingBot/grid/copy-order-algo
        POST:tradingBot/grid/margin-balance POST:tradingBot/grid/order-algo
        POST:tradingBot/grid/order-instant-trigger GET:tradingBot/grid/orders-algo-details
        GET:tradingBot/grid/orders-algo-history GET:tradingBot/grid/orders-algo-pending
        GET:tradingBot/grid/positions POST:tradingBot/grid/stop-order-algo
        GET:tradingBot/grid/sub-orders POST:tradingBot/grid/withdraw-income
        POST:tradingBot/recurring/add-investment POST:tradingBot/recurring/amend-order-algo
        POST:tradingBot/recurring/amend-price-range POST:tradingBot/recurring/amend-recurring-amount
        POST:tradingBot/recurring/amend-recurring-time POST:tradingBot/recurring/order-algo
        GET:tradingBot/recurring/orders-algo-details GET:tradingBot/recurring/orders-algo-history
        GET:tradingBot/recurring/orders-algo-pending POST:tradingBot/recurring/pause
        POST:tradingBot/recurring/restart POST:tradingBot/recurring/stop-order-algo
        GET:tradingBot/recurring/sub-orders POST:tradingBot/signal/amendTPSL
        POST:tradingBot/signal/cancel-sub-order POST:tradingBot/signal/close-position
        POST:tradingBot/signal/create-signal GET:tradingBot/signal/event-history
        POST:tradingBot/signal/margin-balance POST:tradingBot/signal/order-algo
        GET:tradingBot/signal/orders-algo-details GET:tradingBot/signal/orders-algo-history
        GET:tradingBot/signal/orders-algo-pending GET:tradingBot/signal/positions
        POST:tradingBot/signal/set-instruments GET:tradingBot/signal/signals
        POST:tradingBot/signal/stop-order-algo POST:tradingBot/signal/sub-order
        GET:tradingBot/signal/sub-orders GET:users/subaccount/apikey GET:users/subaccount/list
    """,
    (6, 1): """
        GET:asset/balances GET:asset/bills POST:asset/cancel-withdrawal GET:asset/convert/currencies
        GET:asset/convert/currency-pair GET:asset/convert/history GET:asset/currencies
        GET:asset/deposit-address GET:asset/deposit-history GET:asset/non-tradable-assets
        GET:asset/subaccount/bills GET:asset/subaccount/managed-subaccount-bills
        POST:asset/withdrawal GET:asset/withdrawal-history GET:fiat/buy-sell/currencies
        GET:fiat/buy-sell/currency-pair GET:fiat/buy-sell/history GET:finance/savings/balance
        GET:finance/savings/lending-history POST:finance/savings/purchase-redempt
        POST:finance/savings/set-lending-rate GET:finance/staking-defi/eth/balance
        GET:finance/staking-defi/eth/purchase-redeem-history GET:finance/staking-defi/sol/balance
        GET:finance/staking-defi/sol/purchase-redeem-history
    """,
    (5, 1): "GET:account/bills",
    (10, 2): """
        GET:account/account-position-risk GET:account/balance GET:account/bills-history-archive
        GET:account/greeks GET:account/position-tiers GET:account/positions
        GET:account/positions-history GET:account/risk-state POST:account/set-riskOffset-amt
        GET:asset/monthly-statement POST:sprd/mass-cancel GET:sprd/orders-pending
        GET:trade/fills-history GET:tradingBot/signal/positions-history
    """,
    (3, 1): """
        GET:affiliate/co-inviter/list GET:affiliate/invitee/detail GET:affiliate/invitee/list
        GET:affiliate/link/list GET:affiliate/performance/summary GET:affiliate/sub-affiliate/list
        POST:fiat/cancel-withdrawal POST:fiat/create-withdrawal GET:fiat/deposit
        GET:fiat/deposit-order-history GET:fiat/deposit-payment-methods GET:fiat/withdrawal
        GET:fiat/withdrawal-order-history GET:fiat/withdrawal-payment-methods
        GET:finance/sfp/dcd/order-status GET:finance/staking-defi/eth/product-info
        GET:finance/staking-defi/offers GET:finance/staking-defi/orders-active
        GET:finance/staking-defi/orders-history GET:finance/staking-defi/sol/product-info
    """,
    (6, 2): "GET:account/subaccount/balances GET:asset/subaccount/balances",
    (5, 2): """
        POST:account/account-level-switch-preset POST:account/activate-option
        GET:account/adjust-leverage-info GET:account/bills-archive GET:account/collateral-assets
        GET:account/config GET:account/interest-accrued GET:account/interest-limits
        GET:account/interest-rate GET:account/mmp-config POST:account/mmp-reset
        POST:account/set-account-level GET:account/set-account-switch-precheck
        POST:account/set-auto-loan POST:account/set-auto-repay POST:account/set-collateral-assets
        POST:account/set-fee-type POST:account/set-greeks POST:account/set-isolated-mode
        POST:account/set-position-mode GET:account/spot-borrow-repay-history GET:account/trade-fee
        POST:copytrading/amend-copy-settings POST:copytrading/amend-profit-sharing-ratio
        GET:copytrading/config GET:copytrading/copy-settings GET:copytrading/current-lead-traders
        POST:copytrading/first-copy-settings GET:copytrading/instruments
        GET:copytrading/profit-sharing-details POST:copytrading/set-instruments
        POST:copytrading/stop-copy-trading GET:copytrading/total-profit-sharing
        GET:copytrading/total-unrealized-profit-sharing
        GET:copytrading/unrealized-profit-sharing-details
        POST:finance/flexible-loan/adjust-collateral GET:finance/flexible-loan/borrow-currencies
        GET:finance/flexible-loan/collateral-assets GET:finance/flexible-loan/interest-accrued
        GET:finance/flexible-loan/loan-history GET:finance/flexible-loan/loan-info
        GET:finance/flexible-loan/max-collateral-redeem-amount POST:finance/flexible-loan/max-loan
        GET:finance/stable-rewards/balance GET:finance/stable-rewards/product-info
        GET:finance/stable-rewards/subscribe-redeem-history POST:rfq/cancel-rfq
        GET:rfq/counterparties POST:rfq/create-rfq GET:rfq/maker-instrument-settings
        POST:rfq/maker-instrument-settings GET:rfq/mmp-config POST:rfq/mmp-reset GET:rfq/trades
        POST:trade/mass-cancel POST:trade/order-precheck
    """,
    (2, 1): """
        POST:asset/transfer POST:finance/stable-rewards/quote POST:finance/stable-rewards/trade
        POST:finance/staking-defi/cancel POST:finance/staking-defi/eth/cancel-redeem
        POST:finance/staking-defi/eth/purchase POST:finance/staking-defi/eth/redeem
        POST:finance/staking-defi/purchase POST:finance/staking-defi/redeem
        POST:finance/staking-defi/sol/purchase POST:finance/staking-defi/sol/redeem
    """,
    (1, 1): """
        POST:account/move-positions GET:asset/asset-valuation GET:asset/bills-history
        POST:asset/subaccount/transfer GET:finance/sfp/dcd/currency-pair
        GET:finance/sfp/dcd/order-history GET:finance/sfp/dcd/products POST:rfq/cancel-all-after
        POST:sprd/cancel-all-after GET:trade/account-rate-limit POST:trade/cancel-all-after
        GET:users/entrust-subaccount-list POST:users/subaccount/apikey
        POST:users/subaccount/create-subaccount POST:users/subaccount/delete-apikey
        POST:users/subaccount/modify-apikey POST:users/subaccount/set-transfer-out
    """,
    (2, 2): """
        GET:account/move-positions-history POST:account/position-builder POST:account/set-auto-earn
        POST:rfq/cancel-all-quotes POST:rfq/cancel-all-rfqs POST:rfq/cancel-batch-quotes
        POST:rfq/cancel-batch-rfqs GET:rfq/quotes GET:rfq/rfqs
    """,
    (2, 3): "POST:rfq/execute-quote",
    (1, 2): """
        GET:account/precheck-set-delta-neutral POST:account/set-trading-config
        GET:asset/deposit-withdraw-status POST:trade/easy-convert
        GET:trade/easy-convert-currency-list GET:trade/easy-convert-history
        POST:trade/one-click-repay GET:trade/one-click-repay-currency-list
        GET:trade/one-click-repay-currency-list-v2 GET:trade/one-click-repay-history
        GET:trade/one-click-repay-history-v2 POST:trade/one-click-repay-v2
    """,
    (1, 3): "POST:account/spot-manual-borrow-repay",
    (1, 5): "POST:account/position-builder-graph POST:fiat/buy-sell/trade",
    (2, 10): "POST:account/mmp-config",
    (10, 60): "POST:finance/sfp/dcd/quote POST:finance/sfp/dcd/redeem-quote",
    (1, 10): "POST:account/bills-history-archive POST:rfq/mmp-config",
    (2, 60): "POST:finance/sfp/dcd/redeem POST:finance/sfp/dcd/trade",
    (3, 86400): "POST:account/demo-adjust-balance",
    (20, 2592000): "POST:asset/monthly-statement",
}

# Absent from the docs, so held to the rate that ccxt keeps.
UNDOCUMENTED: Rates = {
    (80, 2): """
        POST:broker/dma/subaccount/apikey POST:broker/nd/create-subaccount
        POST:broker/nd/report-subaccount-ip POST:broker/nd/set-subaccount-assets
        POST:broker/nd/subaccount/apikey
    """,
    (20, 2): """
        POST:asset/broker/nd/subaccount-deposit-address POST:broker/nd/delete-subaccount
        POST:broker/nd/subaccount/delete-apikey POST:broker/nd/subaccount/modify-apikey
        POST:trade/cancel-advance-algos GET:users/partner/if-rebate
    """,
    (12, 2): """
        POST:account/borrow-repay POST:asset/broker/nd/modify-subaccount-deposit-address
        GET:asset/broker/nd/subaccount-deposit-address
    """,
    (10, 2): """
        POST:account/set-riskOffset-type GET:broker/dma/subaccount-info GET:finance/sfp/dcd/order
        GET:finance/sfp/dcd/orders GET:trade/fills-archive
    """,
    (6, 2): """
        GET:affiliate/invitee/relation GET:asset/travel-rule/get-locked
        POST:asset/travel-rule/unlock
    """,
    (5, 2): """
        GET:account/borrow-repay-history GET:account/fixed-loan/borrowing-limit
        POST:account/quick-margin-borrow-repay GET:account/quick-margin-borrow-repay-history
        GET:account/set-auto-repay GET:account/subaccount/interest-limits
        POST:account/subaccount/set-loan-allocation GET:account/vip-interest-accrued
        GET:account/vip-interest-deducted GET:account/vip-loan-order-detail
        GET:account/vip-loan-order-list GET:asset/broker/nd/subaccount-deposit-history
        GET:asset/broker/nd/subaccount-withdrawal-history POST:broker/nd/set-subaccount-fee-rate
        POST:broker/nd/set-subaccount-level GET:copytrading/batch-leverage-info
        POST:copytrading/batch-set-leverage GET:copytrading/lead-traders-history
        GET:finance/flexible-loan/emode-info GET:finance/okusd/rate/history
        GET:finance/okusd/redeem/history GET:finance/okusd/rewards/history
        GET:finance/okusd/subscribe/history GET:users/glp/historicalperformance
        GET:users/glp/todayperformance
    """,
    (4, 2): """
        POST:account/fixed-loan/amend-borrowing-order POST:account/fixed-loan/borrowing-order
        GET:account/fixed-loan/borrowing-orders-list GET:account/fixed-loan/borrowing-quote
        POST:account/fixed-loan/manual-reborrow POST:account/fixed-loan/repay-borrowing-order
        GET:asset/deposit-lightning POST:asset/withdrawal-lightning GET:broker/fd/if-rebate
        POST:finance/staking-defi/sol/cancel-redeem
    """,
    (2, 2): """
        POST:account/simulated_margin POST:asset/convert-dust-assets
        GET:broker/dma/subaccount-trade-fee GET:broker/dma/subaccount/apikey GET:broker/nd/info
        GET:broker/nd/subaccount-info GET:broker/nd/subaccount/apikey
        POST:finance/flexible-loan/borrow POST:finance/flexible-loan/repay GET:finance/okusd/account
        GET:finance/okusd/limits POST:finance/sfp/dcd/order POST:users/subaccount/subaccount-apikey
    """,
    (1, 2): "POST:finance/okusd/redeem POST:finance/okusd/subscribe",
    (1, 3): "GET:account/spot-manual-borrow-repay",
    (1, 10): "GET:broker/nd/rebate-daily",
    (1, 30): """
        GET:broker/dma/rebate-per-orders GET:broker/fd/rebate-per-orders
        GET:broker/nd/rebate-per-orders
    """,
    (1, 3600): """
        POST:broker/dma/trades POST:broker/fd/rebate-per-orders POST:broker/nd/rebate-per-orders
    """,
    (1, 17280): "POST:trade/fills-archive",
}
