"""Solana: a governed JSON-RPC client, mints, and live pools."""
