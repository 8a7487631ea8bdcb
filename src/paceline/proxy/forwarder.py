"""One HTTP request's way: price it, wait for a permit, send it once, observe the reply."""

import logging
from collections.abc import Hashable
from typing import Final, NamedTuple

from paceline.clock import Clock
from paceline.errors import CostTooLarge, PacelineError, Refused
from paceline.governor import Permit
from paceline.ledger import Lane
from paceline.net.http import HttpClient, NoAnswer, Reply
from paceline.proxy import answers, lifetime
from paceline.proxy.answers import Fields
from paceline.proxy.asgi import Headers, Receive, for_the_venue
from paceline.proxy.bots import Bot
from paceline.proxy.cache import Cache, are_closed
from paceline.proxy.lobby import Lobby, Wait
from paceline.proxy.merging import Flight, identity
from paceline.proxy.routes import Route
from paceline.rules import Endpoint, Verdict, take_apart

log = logging.getLogger("paceline")

SHARED: Final = "x-paceline-shared"
WOULD_WAIT: Final = "x-paceline-would-wait-ms"


class Request(NamedTuple):
    bot: Bot
    route: Route
    endpoint: Endpoint
    method: str
    query: str
    headers: Headers
    body: bytes
    receive: Receive


class Errand:
    """A request as it will be sent, and what it says."""

    def __init__(self, request: Request) -> None:
        self.request = request
        self.bot, self.route = request.bot, request.route
        self.profile = request.route.profile
        self.url = request.route.url_with(request.query)
        self.headers = for_the_venue(request.headers)
        self.timeout_s = lifetime.client_timeout_s(self.profile, request.headers)
        self.fields: Fields = take_apart(f"/?{request.query}", request.body, None)[1]
        self.is_instruments = request.endpoint.rule.first
        self.is_cacheable = self.is_instruments or self.route.path in self.profile.candles.paths

    @property
    def is_public_read(self) -> bool:
        request, rule = self.request, self.request.endpoint.rule
        return (
            request.method == "GET"
            and request.endpoint.known
            and rule.lane == "market"
            and not rule.clock_field  # Clients time these calls to set their clocks.
            and not request.body
            and not lifetime.is_signed(self.profile.signing, self.fields, self.headers)
            and "no-cache" not in self.headers.get("cache-control", "")
        )

    def permit(self, timeout_s: float) -> Permit:
        return self.bot.governor.permit(
            self.route.venue,
            self.request.method,
            self.route.path,
            params=self.fields,
            headers=self.headers,
            timeout=timeout_s,
            base_url=self.route.base_url,
        )

    def keep_s(self, reply: Reply) -> float:
        if self.is_instruments:
            return self.profile.instruments_s
        return self.profile.candles_s if are_closed(self.profile.candles, self.fields, reply) else 0


class Forwarder:
    def __init__(self, http: HttpClient, lobby: Lobby, clock: Clock, *, observe_only: bool) -> None:
        self._http = http
        self._lobby = lobby
        self._clock = clock
        self._observe_only = observe_only
        self._cache = Cache()
        self._flights: dict[Hashable, Flight] = {}

    async def forward(self, request: Request) -> Reply:
        errand = Errand(request)
        if self._observe_only:
            return await self._observe(errand)
        if not errand.is_public_read:
            return await self._govern(errand, self._new_flight(request))
        ignoring = errand.profile.key_header if errand.is_cacheable else ""
        key = identity(errand.url, errand.headers, ignoring)
        now_ns = self._clock.uptime_ns()
        if errand.is_cacheable and (reply := self._cache.get(key, now_ns)):
            errand.bot.tally.cached += 1
            return _marked(reply, SHARED, "cached")
        # Whoever joins a flight shares its wait, so the two must be equally patient.
        flight = self._flights.get((key, errand.timeout_s))
        if flight and flight.is_joinable(now_ns) and not self._lobby.is_full_for(Lane.MARKET):
            return await self._follow(errand, flight)
        return await self._lead(errand, key)

    def _new_flight(self, request: Request) -> Flight:
        return Flight(Wait(self._lobby, request.receive, len(request.body) + len(request.query)))

    async def _lead(self, errand: Errand, key: Hashable) -> Reply:
        flight, reply = self._new_flight(errand.request), None
        is_listed = not self._lobby.is_full_for(Lane.MARKET)
        if is_listed:
            self._flights[key, errand.timeout_s] = flight
        try:
            reply = await self._govern(errand, flight, key if errand.is_cacheable else None)
            return reply
        finally:
            flight.land(reply)
            if self._flights.get((key, errand.timeout_s)) is flight:
                del self._flights[key, errand.timeout_s]

    async def _follow(self, errand: Errand, flight: Flight) -> Reply:
        try:
            with Wait(self._lobby, errand.request.receive):
                reply = await flight.join()
        except Refused as refusal:
            return _refused(errand, refusal)
        if reply is None:
            return await self.forward(errand.request)
        errand.bot.tally.merged += 1
        return _marked(reply, SHARED, "merged")

    async def _govern(self, errand: Errand, flight: Flight, cache_key: Hashable = None) -> Reply:
        profile, wall_ns = errand.profile, self._clock.wall_ns()
        permit = errand.permit(
            lifetime.wait_limit_s(
                profile.signing, errand.timeout_s, errand.fields, errand.headers, wall_ns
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
                        return answers.already_withdrawn(profile, errand.fields)
                    flight.sent_ns = self._clock.uptime_ns()
                    reply = await self._send(errand)
                    permit.observe(*reply)
        except NoAnswer as failure:
            return _unanswered(errand, failure)
        except PacelineError as error:
            if flight.sent_ns is not None:
                return _unanswered(errand, NoAnswer(type(error).__name__))
            if not isinstance(error, Refused):
                raise
            if is_full:
                error.args = (f"The proxy's queue is full. {error}",)
            return _refused(errand, error)
        if cache_key and permit.verdict is Verdict.OK and (keep_s := errand.keep_s(reply)):
            self._cache.put(cache_key, reply, self._clock.uptime_ns(), keep_s)
        return reply

    async def _observe(self, errand: Errand) -> Reply:
        try:
            try:
                permit = errand.permit(0)
            except CostTooLarge as error:
                log.warning("Observing only, so this goes uncounted: %s", error)
                return await self._send(errand)
            permit.force()
            async with permit:
                wait_ms = errand.bot.note_forced(permit)
                reply = await self._send(errand)
                permit.observe(*reply)
        except NoAnswer as failure:
            return _unanswered(errand, failure)
        return _marked(reply, WOULD_WAIT, str(wait_ms))

    async def _send(self, errand: Errand) -> Reply:
        errand.bot.tally.sent += 1
        request = errand.request
        return await self._http.send(request.method, errand.url, errand.headers, request.body)


def _refused(errand: Errand, refusal: Refused) -> Reply:
    errand.bot.tally.refused += 1
    return answers.refused(errand.profile, refusal, errand.fields)


def _unanswered(errand: Errand, failure: NoAnswer) -> Reply:
    errand.bot.tally.unanswered += 1
    venue, endpoint = errand.route.venue, errand.request.endpoint.name
    log.warning("%s %s of bot %s got no answer: %s.", venue, endpoint, errand.bot.name, failure)
    return answers.unanswered(errand.profile, failure, errand.fields)


def _marked(reply: Reply, name: str, value: str) -> Reply:
    return reply._replace(headers=[*reply.headers, (name, value)])
