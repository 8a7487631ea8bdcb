"""One rate-limit governor for every trading bot on an IP or account."""
