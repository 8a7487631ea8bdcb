"""The plan's usage is what the simulator counts. `pytest -s` prints the worst disagreement."""

from itertools import count
from random import Random

import pytest

from tests.plan.planning import bot, planned
from tests.plan.wire import PRICES, WIRES
from tests.simulated import VirtualVenue

#: Every interval divides it, so that no workload ends in the middle of a round.
HORIZON_S = 30
ACCOUNTS = {"key-main": "main", "key-hedge": "hedge"}
#: The simulator's names for our limits, where they differ in more than form.
RENAMED = {
    ("bybit", "requests"): "ip",
    ("bybit", "create_spot"): "POST:order/create:spot",
    ("bybit", "create_batch_spot"): "POST:order/create-batch:spot",
    ("bybit", "cancel_spot"): "POST:order/cancel:spot",
    ("bybit", "cancel_batch_spot"): "POST:order/cancel-batch:spot",
    ("mexc", "account_weight"): "uid_weight",
}
#: Every limit is lifted, so that the workloads which do not fit are counted in full too.
LIMITS = VirtualVenue().sim.limits()


class RandomWorkload:
    """A plan's text, and the requests that its bots send: (time, key, method, path, params)."""

    def __init__(self, wire, seed):
        self.text, self.requests = "", []
        self._wire, self._random, self._tags = wire, Random(seed), count()
        for number in range(self._random.randint(1, 3)):
            self._add_bot(f"bot{number}")

    def _add_bot(self, name):
        random = self._random
        bases = random.sample(sorted(PRICES), random.randint(1, 4))
        keys = [random.choice(sorted(ACCOUNTS))] * random.randint(1, 2)
        words = random.sample(sorted(self._wire.polls), random.randint(2, 5))
        lines = [*(self._poll(word, bases, keys) for word in words), self._trade(bases, keys)]
        symbols = [random.choice(("{}/USDT", "{}USDT")).format(base) for base in bases]
        settings = {"count": len(keys), "symbols": symbols, "account": ACCOUNTS[keys[0]]}
        self.text += bot(self._wire.name, "\n".join(lines), name, **settings)

    def _poll(self, word, bases, keys):
        random, wire = self._random, self._wire
        (path, for_each), every = wire.polls[word], random.choice((5, 6, 7.5, 10, 15, 30))
        option, sizes = "", {}
        if word in ("order_book", "candles"):
            size = random.choice(wire.depths if word == "order_book" else (10, 99, 100, 500))
            option = f", {'depth' if word == 'order_book' else 'limit'} = {size}"
            sizes = wire.size(word, size)
        for key in keys:
            for base in bases if for_each else [None]:
                start = random.uniform(0, every)
                for turn in range(round(HORIZON_S / every)):
                    params = wire.about(base) | sizes
                    self.requests.append((start + turn * every, key, "GET", path, params))
        return f'{word} = {{ every = "{every}s"{option} }}'

    def _trade(self, bases, keys):
        random, wire = self._random, self._wire
        batch, rounds = random.choice(wire.batches), random.randint(1, 3)
        for key in keys:
            for base in bases * rounds:
                tags = [f"t{next(self._tags)}" for _ in range(batch)]
                at = random.uniform(0, HORIZON_S - 1)
                self.requests += [(at, key, *sent) for sent in wire.place(base, tags)]
                self.requests += [(at + 1, key, *sent) for sent in wire.cancel(base, tags)]
        rate = f'rate = "{len(bases) * rounds * batch}/{HORIZON_S}s"'
        batched = f"{rate}, batch = {batch}" if batch > 1 else rate
        return (
            f"orders = {{ {batched} }}\ncancels = {{ {rate if wire.name == 'mexc' else batched} }}"
        )


def counted(name, requests):
    """Units in a window, by the simulator's counter."""
    lifted = {f"{name}.{limit}": 10**6 for limit in LIMITS[name]}
    venue, now = VirtualVenue(accounts=ACCOUNTS, limits=lifted), 0
    for at, key, method, path, params in sorted(requests, key=lambda request: request[0]):
        venue.wait(at - now)
        now = at
        venue.send(method, f"/{name}{path}", params, key=key)
    return {
        label.lower(): state["accepted"] * state["period_ms"] / 1000 / HORIZON_S
        for label, state in venue.report(name)["counters"].items()
        if state["accepted"]
    }


def label_of(counter):
    limit = RENAMED.get((counter["venue"], counter["limit"]), counter["limit"])
    limit = limit.replace(" /api/v5/", ":").replace(" /v5/", ":")
    key = "/".join(filter(None, (counter["owner"], counter["part"])))
    return (f"{limit}@{key}" if key else limit).lower()


@pytest.mark.parametrize("wire", WIRES, ids=lambda wire: wire.name)
def test_twenty_random_workloads_agree_within_two_percent(wire):
    errors = []
    for seed in range(20):
        workload = RandomWorkload(wire, seed)
        theirs = counted(wire.name, workload.requests)
        # Bybit has no "unpublished" limit. It is how the governor pauses one endpoint.
        counters = (c for c in planned(workload.text)["counters"] if c["limit"] != "unpublished")
        ours = {label_of(counter): counter["at_rest"] for counter in counters}

        assert ours == pytest.approx(theirs, rel=0.02), f"seed {seed}"
        errors += [abs(ours[label] / theirs[label] - 1) for label in theirs]
    print(f"\n{wire.name}: {len(errors)} counters, worst disagreement {max(errors):.4%}")
