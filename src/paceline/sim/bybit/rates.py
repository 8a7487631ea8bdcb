"""Bybit's limit for each endpoint at the default tier, after its v5 docs.

An endpoint that is not here has only the IP's overall limit.
"""

from paceline.sim.rates import Rates

# Linear and inverse share the counter named futures.
BY_CATEGORY: Rates = {
    (200, 1): """
        GET:strategy/list:futures GET:strategy/list:spot GET:strategy/order-list:futures
        GET:strategy/order-list:spot
    """,
    (100, 1): """
        POST:strategy/create:futures POST:strategy/create:spot POST:strategy/stop:futures
        POST:strategy/stop:spot
    """,
    (20, 1): """
        POST:order/amend-batch:spot POST:order/cancel:spot POST:order/cancel-all:spot
        POST:order/cancel-batch:spot POST:order/create:spot POST:order/create-batch:spot
        POST:order/pre-check:spot
    """,
    (10, 1): """
        POST:order/amend:futures POST:order/amend:option POST:order/amend:spot
        POST:order/amend-batch:futures POST:order/amend-batch:option POST:order/cancel:futures
        POST:order/cancel:option POST:order/cancel-all:futures POST:order/cancel-batch:futures
        POST:order/cancel-batch:option POST:order/create:futures POST:order/create:option
        POST:order/create-batch:futures POST:order/create-batch:option POST:order/pre-check:futures
        POST:order/pre-check:option
    """,
    (1, 1): "POST:order/cancel-all:option",
}

BY_ACCOUNT: Rates = {
    (1000, 1): """
        GET:fiat/balance-query GET:fiat/query-coin-list GET:fiat/query-trade-history
        POST:fiat/quote-apply GET:fiat/reference-price GET:fiat/trade-query
    """,
    (450, 1): "GET:asset/transfer/query-account-coin-balance",
    (300, 1): """
        POST:asset/deposit/deposit-to-account GET:asset/deposit/query-internal-record
        GET:asset/withdraw/query-address GET:asset/withdraw/withdrawable-amount
    """,
    (100, 1): """
        POST:fiat/trade-execute POST:grid/validate-input GET:ins-loan/ensure-tokens-convert
        GET:ins-loan/product-infos
    """,
    (50, 1): """
        GET:account/borrow-history GET:account/collateral-info GET:account/info GET:account/pay-info
        GET:account/trade-info-for-analysis GET:account/user-setting-config
        GET:account/wallet-balance GET:account/withdrawal GET:apilimit/query GET:apilimit/query-all
        GET:apilimit/query-cap POST:apilimit/set GET:asset/asset-overview GET:asset/coin-greeks
        GET:asset/delivery-record GET:asset/exchange/convert-result-query
        GET:asset/exchange/query-convert-history GET:asset/portfolio-margin
        GET:asset/settlement-record GET:asset/total-members-assets GET:execution/list
        GET:order/history GET:order/realtime GET:order/spot-borrow-check GET:position/closed-pnl
        GET:position/get-closed-positions GET:position/list POST:rfq/accept-other-quote
        POST:rfq/cancel-all-quotes POST:rfq/cancel-all-rfq POST:rfq/cancel-quote POST:rfq/cancel-rfq
        GET:rfq/config POST:rfq/create-quote POST:rfq/create-rfq POST:rfq/execute-quote
        GET:rfq/public-trades GET:rfq/quote-list GET:rfq/quote-realtime GET:rfq/rfq-list
        GET:rfq/rfq-realtime GET:rfq/trade-list GET:spot-margin-trade/coinstate
        GET:spot-margin-trade/get-auto-repay-mode GET:spot-margin-trade/max-borrowable
        GET:spot-margin-trade/repayment-available-amount GET:spot-margin-trade/state
        GET:spread/execution/list GET:spread/max-qty GET:spread/order/history
        GET:spread/order/realtime
    """,
    (30, 1): "GET:asset/exchange/query-coin-list GET:asset/fundinghistory",
    (25, 1): "GET:account/transaction-log",
    (20, 1): """
        POST:asset/exchange/convert-execute POST:asset/exchange/quote-apply
        POST:asset/transfer/save-transfer-sub-member GET:ins-loan/loan-order
        GET:ins-loan/ltv-convert GET:ins-loan/repaid-history POST:spread/order/amend
        POST:spread/order/cancel POST:spread/order/create POST:user/agreement
    """,
    (10, 1): """
        GET:account/instruments-info POST:account/set-limit-px-action
        GET:asset/covert/small-balance-list GET:broker/account-info GET:broker/earnings-info
        GET:earn/advance/get-redeem-est-amount-list GET:earn/advance/order GET:earn/advance/position
        GET:earn/coupons GET:earn/fixed-term/order GET:earn/fixed-term/position
        GET:earn/liquidity-mining/liquidation-records GET:earn/liquidity-mining/order
        GET:earn/liquidity-mining/position GET:earn/liquidity-mining/yield-records
        GET:earn/rwa/order GET:earn/rwa/position POST:fcombobot/close POST:fcombobot/create
        POST:fcombobot/detail POST:fcombobot/getlimit POST:fgridbot/close POST:fgridbot/create
        POST:fgridbot/detail POST:fgridbot/validate POST:fmartingalebot/close
        POST:fmartingalebot/create POST:fmartingalebot/detail POST:fmartingalebot/getlimit
        POST:grid/query-grid-detail POST:position/add-margin POST:position/confirm-pending-mmr
        GET:position/move-history POST:position/move-positions POST:position/set-auto-add-margin
        POST:position/set-leverage POST:position/switch-mode POST:position/trading-stop
        GET:user/aff-customer-info GET:user/get-member-type GET:user/invitation/referrals
        GET:user/query-api GET:user/query-sub-members GET:user/sub-apikeys
    """,
    (600, 60): "GET:asset/exchange/order-record",
    (5, 1): """
        GET:account/fee-rate POST:account/mmp-modify POST:account/mmp-reset
        GET:account/query-dcp-info POST:account/set-collateral-switch-batch
        POST:account/set-margin-mode GET:account/smp-group POST:alpha/lp/pay-token-list
        POST:alpha/lp/pay-token-price POST:alpha/lp/pool-info POST:alpha/lp/pool-list
        GET:asset/coin/query-info POST:asset/covert/get-quote
        POST:asset/covert/small-balance-execute GET:asset/covert/small-balance-history
        GET:asset/transfer/query-account-coins-balance
        GET:asset/transfer/query-universal-transfer-list POST:asset/transfer/universal-transfer
        POST:asset/withdraw/create GET:broker/apilimit/query-cap
        GET:crypto-loan-common/adjustment-history GET:crypto-loan-common/max-collateral-amount
        POST:crypto-loan-common/max-loan GET:crypto-loan-common/position
        GET:crypto-loan-fixed/borrow-contract-info GET:crypto-loan-fixed/borrow-order-info
        GET:crypto-loan-fixed/renew-info GET:crypto-loan-fixed/repayment-history
        GET:crypto-loan-fixed/supply-contract-info GET:crypto-loan-fixed/supply-order-info
        GET:crypto-loan-flexible/borrow-history GET:crypto-loan-flexible/ongoing-coin
        GET:crypto-loan-flexible/repayment-history POST:earn/advance/place-order
        POST:earn/fixed-term/place-order POST:earn/fixed-term/position/auto-invest
        POST:earn/fixed-term/redeem POST:earn/liquidity-mining/add-liquidity
        POST:earn/liquidity-mining/add-margin POST:earn/liquidity-mining/claim-interest
        POST:earn/liquidity-mining/reinvest POST:earn/liquidity-mining/remove-liquidity
        POST:earn/rwa/place-order POST:order/disconnected-cancel-all
        GET:spot-margin-trade/fixedborrow-contract-info GET:spot-margin-trade/fixedborrow-order-info
        GET:spot-margin-trade/fixedborrow-order-quote GET:spot-margin-trade/liability
        POST:spot-margin-trade/set-auto-repay-mode POST:spot-margin-trade/set-leverage
        POST:spot-margin-trade/switch-mode POST:spread/order/cancel-all POST:user/create-demo-member
        POST:user/del-submember POST:user/delete-api POST:user/delete-sub-api
        GET:user/escrow_sub_members POST:user/frozen-sub-member GET:user/submembers
        POST:user/update-api POST:user/update-sub-api
    """,
    (300, 60): """
        GET:asset/deposit/query-address GET:asset/deposit/query-sub-member-address
        GET:asset/deposit/query-sub-member-record GET:asset/withdraw/query-record
        GET:broker/asset/query-sub-member-deposit-record
    """,
    (3, 1): """
        POST:alpha/lp/order-list POST:alpha/lp/position-list POST:dca/close-bot POST:dca/create-bot
        POST:grid/close-grid POST:grid/create-grid
    """,
    (100, 60): "GET:asset/deposit/query-record",
    (1, 1): """
        POST:account/borrow POST:account/no-convert-repay POST:account/quick-repayment
        POST:account/repay POST:account/upgrade-to-uta POST:alpha/lp/redeem POST:alpha/lp/stake
        GET:asset/withdraw/vasp/list GET:broker/apilimit/query-all POST:broker/apilimit/set
        POST:crypto-loan-common/adjust-ltv POST:crypto-loan-fixed/borrow
        POST:crypto-loan-fixed/borrow-order-cancel POST:crypto-loan-fixed/fully-repay
        POST:crypto-loan-fixed/renew POST:crypto-loan-fixed/repay-collateral
        POST:crypto-loan-fixed/supply POST:crypto-loan-fixed/supply-order-cancel
        POST:crypto-loan-flexible/borrow POST:crypto-loan-flexible/repay
        POST:crypto-loan-flexible/repay-collateral POST:ins-loan/association-uid
        POST:ins-loan/repay-loan POST:spot-margin-trade/fixedborrow
        POST:spot-margin-trade/fixedborrow-renew POST:user/create-sub-api
        POST:user/create-sub-member
    """,
    (60, 60): """
        POST:asset/transfer/inter-transfer GET:asset/transfer/query-asset-info
        GET:asset/transfer/query-inter-transfer-list GET:asset/transfer/query-sub-member-list
        GET:asset/transfer/query-transfer-coin-list POST:asset/withdraw/cancel
    """,
    (1, 60): "POST:account/demo-apply-money",
}

# The docs give 10 a second for reads and 5 for writes, and do not say which are which.
PEER_TO_PEER: Rates = {
    (10, 1): """
        POST:p2p/item/info POST:p2p/item/online POST:p2p/item/personal/list POST:p2p/order/info
        POST:p2p/order/message/listpage POST:p2p/order/pending/simplifyList
        POST:p2p/order/simplifyList POST:p2p/user/order/personal/info POST:p2p/user/payment/list
        POST:p2p/user/personal/info
    """,
    (5, 1): """
        POST:p2p/item/cancel POST:p2p/item/create POST:p2p/item/update
        POST:p2p/order/buyer/examine/sellerCancelOrderApply POST:p2p/order/finish
        POST:p2p/order/message/send POST:p2p/order/pay POST:p2p/oss/upload_file
    """,
}

BY_IP: Rates = {
    (50, 1): """
        GET:earn/advance/product GET:earn/advance/product-extra-info GET:earn/fixed-term/product
        GET:earn/liquidity-mining/product
    """,
    (20, 1): "GET:earn/rwa/nav-chart GET:earn/rwa/product",
}
