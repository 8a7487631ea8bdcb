"""Binance: spot with its wallet API, and USD-M futures."""

from paceline.sim.binance.futures import Futures
from paceline.sim.binance.sockets import socket_for
from paceline.sim.binance.spot import Spot

__all__ = ["Futures", "Spot", "socket_for"]
