"""HTTP and WebSocket transport. Nothing here is ever sent twice, or redirected."""
