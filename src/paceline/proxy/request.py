"""An HTTP request as it will be sent, and what it says."""

from paceline.governor import Permit
from paceline.net.http import Reply
from paceline.proxy import lifetime
from paceline.proxy.answers import Fields
from paceline.proxy.asgi import Headers, for_the_venue
from paceline.proxy.bots import Bot
from paceline.proxy.cache import are_closed
from paceline.proxy.lobby import Caller
from paceline.proxy.routes import Route
from paceline.rules import Endpoint, as_params, take_apart


class Request:
    was_sent = False

    def __init__(
        self,
        caller: Caller,
        bot: Bot,
        route: Route,
        endpoint: Endpoint,
        method: str,
        query: str,
        headers: Headers,
        body: bytes,
    ) -> None:
        self.caller = caller
        self.bot = bot
        self.route = route
        self.profile = route.profile
        self.endpoint = endpoint
        self.method = method
        self.url = route.url_with(query)
        self.headers = for_the_venue(headers)
        self.body = body
        self.timeout_s = lifetime.client_timeout_s(route.profile, headers)
        self.fields: Fields = (
            take_apart(f"/?{query}", body, None)[1] if query and body else as_params(query or body)
        )
        self.is_cacheable = route.path in self.profile.instruments + self.profile.candles.paths

    @property
    def is_public_read(self) -> bool:
        rule = self.endpoint.rule
        return (
            self.method == "GET"
            and self.endpoint.known
            and rule.lane == "market"
            and not rule.clock_field  # Clients time these calls to set their clocks.
            and not self.body
            and not lifetime.is_signed(self.profile.signing, self.fields, self.headers)
            and "no-cache" not in self.headers.get("cache-control", "")
        )

    def permit(self, timeout_s: float) -> Permit:
        return self.bot.governor.permit(
            self.route.venue,
            self.method,
            self.route.path,
            params=self.fields,
            headers=self.headers,
            timeout=timeout_s,
            base_url=self.route.base_url,
        )

    def keep_s(self, reply: Reply) -> float:
        """For how long *reply* may be served again."""
        if self.route.path in self.profile.instruments:
            return self.profile.instruments_s
        return self.profile.candles_s if are_closed(self.profile.candles, self.fields, reply) else 0
