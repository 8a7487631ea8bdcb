"""OKX v5: every endpoint is counted, and spot is traded."""

from paceline.sim.okx.host import Okx
from paceline.sim.okx.sockets import socket_for

__all__ = ["Okx", "socket_for"]
