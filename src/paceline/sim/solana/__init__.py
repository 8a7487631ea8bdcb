"""Solana's public node: JSON-RPC over HTTP, and subscriptions over a WebSocket."""

from paceline.sim.solana.host import Solana
from paceline.sim.solana.sockets import socket_for

__all__ = ["Solana", "socket_for"]
