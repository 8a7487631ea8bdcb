"""MEXC spot v3."""

from paceline.sim.mexc.host import Mexc
from paceline.sim.mexc.sockets import socket_for

__all__ = ["Mexc", "socket_for"]
