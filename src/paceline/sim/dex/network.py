"""The chain as a whole, and the faults that change what is true on it."""

from collections.abc import Callable
from random import Random

from paceline.sim import chain
from paceline.sim.dex.bank import Bank
from paceline.sim.dex.leader import Leader
from paceline.sim.dex.pools import Pools
from paceline.sim.dex.spells import Spells
from paceline.sim.dex.truth import Truth
from paceline.sim.faults import Disturbance, Disturbances, Kind
from paceline.sim.settings import Settings

KINDS_ON_RECORD = (Kind.DEPEG, Kind.ADAPTIVE_FEE, Kind.STALL_SLOTS)


class Network:
    def __init__(
        self, settings: Settings, faults: Disturbances, now_ns: Callable[[], int], rng: Random
    ) -> None:
        self.pools = Pools(settings, rng)
        self.bank = Bank(self.pools)
        self.leader = Leader(self.bank, faults)
        self.truth = Truth(self.bank, self.leader, now_ns)
        self._stalled_at = Spells()

    def settle(self, now_ns: int) -> None:
        self.leader.settle(chain.slot_at(now_ns))

    def node_slot(self, now_ns: int) -> int:
        """The newest slot that the node knows of. The chain goes on while the node is stalled."""
        self.settle(now_ns)
        slot = chain.slot_at(now_ns)
        return int(self._stalled_at.at(slot)) or slot

    def disturb(self, fault: Disturbance, now_ns: int) -> None:
        if fault.kind == Kind.DEPEG:
            self.pools.depeg(fault, now_ns)
        elif fault.kind == Kind.ADAPTIVE_FEE:
            self.pools.adapt_fees(fault, now_ns)
        else:
            start, last = chain.slot_at(now_ns), chain.slot_at(now_ns + fault.span_ns)
            self._stalled_at.begin(start, last + 1, self.node_slot(now_ns))

    def calm(self, now_ns: int) -> None:
        self.pools.calm(now_ns)
        self._stalled_at.end(chain.slot_at(now_ns))
