"""Bybit v5: every endpoint is counted, and spot is traded."""

from paceline.sim.bybit.host import Bybit
from paceline.sim.bybit.sockets import socket_for

__all__ = ["Bybit", "socket_for"]
