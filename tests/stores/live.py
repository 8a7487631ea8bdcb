"""Short ways to watch a governor that runs in real time, on a machine that may be busy."""

import contextlib
import time

import paceline
from paceline.governor.stores import Unreachable
from tests.virtual import ORDER


def eventually(look):
    """The first true value of *look*, asked again while the store is out of reach."""
    for _ in range(3000):
        with contextlib.suppress(Unreachable):
            if found := look():
                return found
        time.sleep(0.005)
    raise AssertionError("It never happened.")


def weight(bot):
    """The gauge of Binance's weight, once nothing is in flight."""

    def settled():
        gauges = [gauge for gauge in bot._store.survey() if gauge.key.endswith("/weight")]
        return gauges and not gauges[0].flying and gauges[0]

    return eventually(settled)


def reconnected(bot):
    eventually(lambda: bot._store.collect() is not None)


def order(bot, **options):
    """A call of weight 1 that is not an exit, so it never turns to the allowance."""
    with bot.permit("binance", "GET", "/api/v3/time", lane="order", **options):
        pass


def refusal_of_order(bot):
    try:
        order(bot, timeout=0)
    except paceline.Refused as refusal:
        return refusal
    return None


def be_banned(bot, seconds):
    with bot.permit("binance", "DELETE", ORDER) as permit:
        permit.observe(418, {"Retry-After": str(seconds)})
