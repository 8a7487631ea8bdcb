"""Simulated venues: a second count of every request, which shares no code with the governor.

The core does no I/O and reads no clock of its own, so it runs on virtual time:

    >>> from random import Random
    >>> sim = Simulator(Settings(limits={"weight": 100}), clock=lambda: 0, rng=Random(7))
    >>> sim.handle(Request("GET", "/binance/api/v3/depth?symbol=BTCUSDT&limit=5000")).status
    429
    >>> sim.report()["violations"]
    1

`clock` returns true epoch nanoseconds. `handle` is the moment of arrival: to model the link, wait
`sim.transit_ns()` before it and again after it, and never deliver a reply that is `lost`.
`paceline.sim.server` does just that over HTTP. `dial` opens a WebSocket in the same way.
"""

from paceline.sim.faults import Chaos, Disturbance
from paceline.sim.messages import Arrival, Frame, Reply, Request
from paceline.sim.script import Script
from paceline.sim.settings import BadSetting, Settings
from paceline.sim.simulator import Simulator
from paceline.sim.sockets import Socket

__all__ = [
    "Arrival",
    "BadSetting",
    "Chaos",
    "Disturbance",
    "Frame",
    "Reply",
    "Request",
    "Script",
    "Settings",
    "Simulator",
    "Socket",
]
