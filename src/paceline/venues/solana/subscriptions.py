"""The conversation on one socket to a Solana node: subscriptions, and their notifications."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from itertools import count
from typing import Any, Final

import msgspec

from paceline.venues.solana.rpc import Account, BadReply, Commitment, Context, Failure, RpcError

_ANSWER_WITHIN_S: Final = 10


class _Notice(msgspec.Struct):
    slot: int | None = None
    context: Context | None = None
    value: Account | None = None


class _Params(msgspec.Struct):
    subscription: int
    result: _Notice


class _Frame(msgspec.Struct):
    id: int | None = None
    result: int | bool | None = None
    error: Failure | None = None
    params: _Params | None = None


_decode: Final = msgspec.json.Decoder(_Frame).decode


class Subscriptions:
    """Make one for each socket. Once it has raised, updates may be missing: replace the socket."""

    def __init__(
        self,
        send: Callable[[str], Awaitable[None]],
        commitment: Commitment,
        *,
        on_slot: Callable[[int], None],
        on_account: Callable[[str, int, Account | None], None],
        refusal: Callable[[str, Failure], RpcError],
    ) -> None:
        self._send = send
        self._options = {"encoding": "base64", "commitment": commitment}
        self._on_slot = on_slot
        self._on_account = on_account
        self._refusal = refusal
        self._request_ids = count(1)
        self._unanswered: dict[int | None, tuple[str | None, asyncio.Future[None]]] = {}
        self._addresses: dict[int, str] = {}

    async def follow_slots(self) -> None:
        await self._confirmed([await self._request("slotSubscribe", [])])

    async def follow(self, addresses: Iterable[str]) -> bool:
        """Return once the node has confirmed them all, saying whether any was new."""
        followed = set(self._addresses.values())
        answers = [
            await self._request("accountSubscribe", [address, self._options], address)
            for address in addresses
            if address not in followed
        ]
        await self._confirmed(answers)
        return bool(answers)

    async def keep_only(self, addresses: set[str]) -> None:
        for subscription, address in [*self._addresses.items()]:
            if address not in addresses:
                del self._addresses[subscription]
                await self._request("accountUnsubscribe", [subscription])

    def on_frame(self, message: bytes) -> None:
        """Raises `BadReply` or `RpcError`."""
        try:
            frame = _decode(message)
        except (ValueError, RecursionError, msgspec.DecodeError):
            raise BadReply("Solana sent a frame that cannot be read.") from None
        if frame.error:
            raise self._refusal("a subscription", frame.error)
        if frame.params:
            self._on_notice(frame.params.subscription, frame.params.result)
        else:
            self._on_answer(frame)

    def _on_notice(self, subscription: int, notice: _Notice) -> None:
        if address := self._addresses.get(subscription):
            if not notice.context:
                raise BadReply("Solana sent an account without its slot.")
            self._on_account(address, notice.context.slot, notice.value)
        elif notice.slot:
            self._on_slot(notice.slot)

    def _on_answer(self, frame: _Frame) -> None:
        if frame.id not in self._unanswered:
            return
        address, answer = self._unanswered.pop(frame.id)
        if address:
            if type(frame.result) is not int:
                raise BadReply("Solana confirmed a subscription without its number.")
            # Not in the task that asked: a notification may be next in the same buffer.
            self._addresses[frame.result] = address
        answer.set_result(None)

    async def _request(
        self, method: str, params: list[Any], address: str | None = None
    ) -> asyncio.Future[None]:
        number, answer = next(self._request_ids), asyncio.get_running_loop().create_future()
        self._unanswered[number] = address, answer
        request = {"jsonrpc": "2.0", "id": number, "method": method, "params": params}
        await self._send(msgspec.json.encode(request).decode())
        return answer

    async def _confirmed(self, answers: list[asyncio.Future[None]]) -> None:
        if answers and (await asyncio.wait(answers, timeout=_ANSWER_WITHIN_S))[1]:
            raise BadReply(f"Solana did not confirm a subscription within {_ANSWER_WITHIN_S} s.")
