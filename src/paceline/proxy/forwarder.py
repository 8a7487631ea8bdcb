"""One HTTP request's way: price it, wait for a permit, send it once, observe the reply."""

import logging
from collections.abc import Hashable
from typing import Final

from paceline.clock import Clock
from paceline.errors import CostTooLarge, PacelineError, Refused
from paceline.ledger import Lane
from paceline.net.http import HttpClient, NoAnswer, Reply
from paceline.proxy import answers, lifetime
from paceline.proxy.cache import Cache
from paceline.proxy.lobby import Lobby, Wait
from paceline.proxy.merging import Flight, identity
from paceline.proxy.request import Request
from paceline.rules import Verdict

log = logging.getLogger("paceline")

SHARED: Final = "x-paceline-shared"
WOULD_WAIT: Final = "x-paceline-would-wait-ms"


class Forwarder:
    def __init__(self, http: HttpClient, lobby: Lobby, clock: Clock, *, observe_only: bool) -> None:
        self._http = http
        self._lobby = lobby
        self._clock = clock
        self._observe_only = observe_only
        self._cache = Cache()
        self._flights: dict[Hashable, Flight] = {}

    async def forward(self, request: Request) -> Reply:
        if self._observe_only:
            return await self._observe(request)
        if not request.is_public_read:
            return await self._govern(request, self._new_flight(request))
        # Some clients add their key to every call, but it means nothing to these.
        ignoring = request.endpoint.venue.rules.key_header.lower() if request.is_cacheable else ""
        key = identity(request.url, request.headers, ignoring)
        now_ns = self._clock.uptime_ns()
        if request.is_cacheable and (reply := self._cache.get(key, now_ns)):
            request.bot.tally.cached += 1
            return _marked(reply, SHARED, "cached")
        # Whoever joins a flight shares its wait, so the two must be equally patient.
        flight = self._flights.get((key, request.timeout_s))
        if flight and flight.is_joinable(now_ns) and not self._lobby.is_full_for(Lane.MARKET):
            return await self._follow(request, flight)
        return await self._lead(request, key)

    def _new_flight(self, request: Request) -> Flight:
        return Flight(Wait(self._lobby, request.caller, len(request.body) + len(request.url)))

    async def _lead(self, request: Request, key: Hashable) -> Reply:
        flight, reply = self._new_flight(request), None
        if not self._lobby.is_full_for(Lane.MARKET):
            self._flights[key, request.timeout_s] = flight
        try:
            reply = await self._govern(request, flight, key if request.is_cacheable else None)
            return reply
        finally:
            flight.land(reply)
            if self._flights.get((key, request.timeout_s)) is flight:
                del self._flights[key, request.timeout_s]

    async def _follow(self, request: Request, flight: Flight) -> Reply:
        try:
            with Wait(self._lobby, request.caller):
                reply = await flight.join()
        except Refused as refusal:
            return _failed(request, refusal)
        if reply is None:
            return await self.forward(request)
        request.bot.tally.merged += 1
        return _marked(reply, SHARED, "merged")

    async def _govern(self, request: Request, flight: Flight, cache_key: Hashable = None) -> Reply:
        profile, wall_ns = request.profile, self._clock.wall_ns()
        permit = request.permit(
            lifetime.wait_limit_s(
                profile.signing, request.timeout_s, request.fields, request.headers, wall_ns
            )
        )
        if is_full := self._lobby.is_full_for(permit.bill.lane):
            permit.timeout_ns = 0  # It may still go, if it need not wait.
        try:
            with flight.wait:
                async with permit:
                    flight.wait.end()
                    if permit.is_moot:
                        permit.unsent()
                        return answers.already_withdrawn(profile, request.fields)
                    flight.sent_ns = self._clock.uptime_ns()
                    reply = await self._send(request)
                    permit.observe(*reply)
        except PacelineError as error:
            if is_full and isinstance(error, Refused):
                error.args = (f"The proxy's queue is full. {error}",)
            return _failed(request, error)
        if cache_key and permit.verdict is Verdict.OK and (keep_s := request.keep_s(reply)):
            self._cache.put(cache_key, reply, self._clock.uptime_ns(), keep_s)
        return reply

    async def _observe(self, request: Request) -> Reply:
        try:
            try:
                permit = request.permit(0)
            except CostTooLarge as error:
                log.warning("Observing only, so this goes uncounted: %s", error)
                return await self._send(request)
            permit.force()
            async with permit:
                wait_ms = request.bot.note_forced(permit)
                reply = await self._send(request)
                permit.observe(*reply)
        except PacelineError as error:
            return _failed(request, error)
        return _marked(reply, WOULD_WAIT, str(wait_ms))

    async def _send(self, request: Request) -> Reply:
        request.was_sent = True
        request.bot.tally.sent += 1
        return await self._http.send(request.method, request.url, request.headers, request.body)


def _failed(request: Request, error: PacelineError) -> Reply:
    """Once a request has left, no error of any kind may be answered as "not sent"."""
    bot = request.bot
    if request.was_sent:
        failure = error if isinstance(error, NoAnswer) else NoAnswer(type(error).__name__)
        bot.tally.unanswered += 1
        venue, endpoint = request.route.venue, request.endpoint.name
        log.warning("%s %s of bot %s got no answer: %s.", venue, endpoint, bot.name, failure)
        return answers.unanswered(request.profile, failure, request.fields)
    if isinstance(error, Refused):
        bot.tally.refused += 1
        return answers.refused(request.profile, error, request.fields)
    return answers.rejected(error)


def _marked(reply: Reply, name: str, value: str) -> Reply:
    return reply._replace(headers=[*reply.headers, (name, value)])
