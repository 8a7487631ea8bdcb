"""Subscriptions to slots and to accounts."""

from collections.abc import Callable
from functools import partial
from typing import Any

from paceline.sim import chain
from paceline.sim.call import Call
from paceline.sim.dex.accounts import Account
from paceline.sim.errors import Declined, Failure, Fault
from paceline.sim.feeds import Feed
from paceline.sim.gate import Charges
from paceline.sim.messages import Frame
from paceline.sim.params import Params
from paceline.sim.sockets import Socket
from paceline.sim.solana import rpc
from paceline.sim.solana.host import Solana
from paceline.sim.solana.reads import written
from paceline.sim.units import MILLISECOND
from paceline.sim.venue import Venue

_MOST_SLOTS_REPLAYED = 8
_CLOSED = Account(0)
# A pool and its vaults change in one slot, but are not heard of at one moment.
_LATE_NS = {"vault/base": 10 * MILLISECOND, "vault/quote": 30 * MILLISECOND}


def socket_for(venue: Venue, dial: Call) -> Socket | None:
    return NodeSocket(venue, dial) if isinstance(venue, Solana) and dial.path == "/" else None


class _EachSlot:
    """A feed that may have one frame for each slot that the node reaches."""

    def __init__(
        self,
        node_slot: Callable[[int], int],
        compose: Callable[[int, int], Frame | None],
        now_ns: int,
        late_ns: int = 0,
    ) -> None:
        self._node_slot = node_slot
        self._compose = compose
        self._late_ns = late_ns
        self._slot = node_slot(now_ns)
        self._due_ns = 0

    def __call__(self, now_ns: int) -> list[Frame]:
        if now_ns < self._due_ns:
            return []
        as_of_ns = now_ns - self._late_ns
        self._due_ns = chain.slot_start_ns(chain.slot_at(as_of_ns) + 1) + self._late_ns
        newest = max(self._slot, self._node_slot(as_of_ns))
        slots = range(self._slot + 1, newest + 1)[-_MOST_SLOTS_REPLAYED:]
        self._slot = newest
        return [frame for slot in slots if (frame := self._compose(slot, now_ns))]


class NodeSocket(Socket):
    def __init__(self, node: Solana, dial: Call) -> None:
        super().__init__(node, dial)
        self._reads = node.reads
        self._network = node.world.network
        self._ids: dict[tuple[object, ...], int] = {}
        self._held: dict[int, tuple[tuple[object, ...], str]] = {}

    def dial_charges(self) -> Charges:
        return [(self.venue.meters.counter("ws_dials"), 1)]

    def admit_dial(self, call: Call) -> None:
        super().admit_dial(call)
        held_open = sum(isinstance(each, NodeSocket) for each in self.venue.world.sockets.values())
        if not self.fits(call, "ws_connections", held_open):
            raise Failure(Fault.RATE_LIMIT)

    def on_message(self, call: Call, message: dict[str, Any]) -> list[Frame]:
        outcome: object
        try:
            outcome = self._result(call, Params.from_json(message))
        except Declined as error:
            outcome = self.venue.worded(error, call)
        return [Frame.of(rpc.answer(message, outcome))]

    def _result(self, call: Call, request: Params) -> object:
        query = rpc.Query.of(request, self._network.node_slot(call.now_ns), call.now_ns)
        match request.text("method"):
            case "slotSubscribe":
                return self._hold(call, ("slot",), "slot", partial(self._slot_feed, query))
            case "accountSubscribe":
                address = rpc.address(query.first)
                rpc.require_base64(query.config)
                terms, name = (
                    ("account", address, query.slots_behind()),
                    self._reads.name_of(address),
                )
                return self._hold(call, terms, name, partial(self._account_feed, query, address))
            case "slotUnsubscribe" | "accountUnsubscribe":
                return self._release(query.first)
        raise Failure(Fault.NOT_SIMULATED, "this method")

    def _hold(
        self, call: Call, terms: tuple[object, ...], name: str, feed: Callable[[int], Feed]
    ) -> int:
        """Asking twice on the same terms gives the same subscription."""
        if self.is_told_to_refuse(call, [name]):
            raise Failure(Fault.INTERNAL)
        if terms not in self._ids:
            number = self._ids[terms] = next(self.venue.world.ids)
            self._held[number] = terms, f"{name}#{number}"
            self.subscribe(self._held[number][1], feed(number))
        return self._ids[terms]

    def _release(self, number: object) -> bool:
        if not (isinstance(number, int) and number in self._held):
            raise rpc.RpcError(rpc.INVALID_PARAMS, "Invalid subscription id.")
        terms, topic = self._held.pop(number)
        del self._ids[terms], self.topics[topic]
        return True

    def _slot_feed(self, query: rpc.Query, number: int) -> Feed:
        def compose(slot: int, now_ns: int) -> Frame:
            root = slot - chain.SLOTS_BEHIND["finalized"]
            return _notification("slot", number, {"slot": slot, "parent": slot - 1, "root": root})

        return _EachSlot(self._network.node_slot, compose, query.now_ns)

    def _account_feed(self, query: rpc.Query, address: str, number: int) -> Feed:
        behind, served = query.slots_behind(), partial(self._reads.served, address)
        last = served(query.newest_slot - behind, query.now_ns)

        def compose(newest_slot: int, now_ns: int) -> Frame | None:
            nonlocal last
            slot = newest_slot - behind
            before, last = last, served(slot, now_ns)
            if last == before:
                return None
            return _notification("account", number, rpc.in_context(slot, written(last or _CLOSED)))

        late_ns = _LATE_NS.get(self._reads.name_of(address).partition("/")[2], 0)
        return _EachSlot(self._network.node_slot, compose, query.now_ns, late_ns)


def _notification(subject: str, number: int, result: object) -> Frame:
    params = {"result": result, "subscription": number}
    return Frame.of({"jsonrpc": "2.0", "method": f"{subject}Notification", "params": params})
