"""What is true on the chain, in no API's wire format: tokens, pools, wallets and transactions."""
