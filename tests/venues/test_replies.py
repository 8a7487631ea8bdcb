"""Real instrument lists, and replies and frames that are damaged at random."""

import asyncio
import gzip
import json
from decimal import Decimal
from pathlib import Path
from random import Random

import pytest

import paceline
from paceline.client.dialect import decode
from paceline.market.instrument import Instruments
from paceline.venues.binance.rest import Binance
from paceline.venues.bybit.rest import Bybit
from paceline.venues.okx.rest import Okx
from tests.client.rig import SOL, bid, scenario, take

LISTS = Path(__file__).parents[3] / "shared" / "data" / "books"
JUNK = (None, "", "x", "NaN", "1e999999999", -1, 1.5, True, [], {}, [[]], [{}])


@pytest.mark.parametrize(
    ("dialect", "tick", "step"),
    [(Binance, "0.01", "0.00001"), (Bybit, "0.1", "0.000001"), (Okx, "0.1", "0.00000001")],
)
def test_a_real_instrument_list_parses(dialect, tick, step):
    path = LISTS / f"instruments_{dialect.name}_spot.json.gz"
    if not path.exists():
        pytest.skip("the recorded instrument lists are not part of the repository")

    rows = dialect().instruments().read(decode(gzip.decompress(path.read_bytes())))

    listed = Instruments(dialect.name, rows)
    assert len(listed) == len(rows) > 1
    assert all(listed.find(pair.symbol.lower()) is pair and pair.step > 0 for pair in rows)
    bitcoin = listed.find("btcusdt")
    assert (bitcoin.tick, bitcoin.step) == (Decimal(tick), Decimal(step))


def damaged(value, random):
    """With one member, at any depth, replaced or removed."""
    if not (isinstance(value, dict | list) and value) or random.random() < 0.1:
        return random.choice(JUNK)
    copy = value.copy()
    key = random.choice(list(copy) if isinstance(copy, dict) else range(len(copy)))
    if random.random() < 0.2:
        del copy[key]
    else:
        copy[key] = damaged(copy[key], random)
    return copy


def damaged_bytes(data, random):
    if data[:1] in (b"{", b"["):
        return json.dumps(damaged(json.loads(data), random)).encode()
    at = random.randrange(len(data))
    return data[:at] + random.randbytes(1) + data[at + 1 :]


@scenario()
async def test_a_damaged_reply_raises_only_our_own_errors(rig, client):
    random, failures = Random(5), 0

    def tamper(request, reply):
        reply.body = damaged_bytes(reply.body, random)
        return reply

    rig.http.tamper = tamper
    reads = (client.ticker, client.depth, client.trades, client.fee_rates, client.fills)
    for _ in range(12):
        for read in (
            *reads,
            client.open_orders,
            lambda _: client.balances(),
            lambda _: bid(client),
        ):
            try:
                await read(SOL)
            except paceline.PacelineError:
                failures += 1

    assert 5 < failures < 90
    assert len(rig.placings) == 12


@scenario(stream=True)
async def test_a_damaged_frame_is_read_or_set_aside(rig, client, caplog):
    receiver, frames, random = rig.links.open[0].receiver, [], Random(5)
    deliver = receiver.on_message
    receiver.on_message = lambda frame: (frames.append(frame), deliver(frame))
    await client.cancel(await bid(client))
    await client.settled(await take(client))
    await asyncio.sleep(1)

    for _ in range(1000):
        deliver(damaged_bytes(random.choice(frames), random))

    assert "could not be read" in caplog.text
    assert not [record for record in caplog.records if record.exc_info]
