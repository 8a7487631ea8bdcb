"""An opportunity worked out again, in decimals, from nothing but the simulator's true state."""

from decimal import Decimal

GATE_MS = 250
TAKER_FEE = Decimal("0.001")
LAMPORTS = 125_000
SIDES = {"buy_dex": "buy", "sell_dex": "sell"}


def is_true(rig, opportunity):
    """Whether the pool and the books, each at some moment inside the gate, give its very profit."""
    sim, dex = rig.sim, opportunity.dex
    symbol, side, at_ms = dex.token.symbol, SIDES[dex.direction], rig.true_ms(opportunity.at_ns)
    moments = [at_ms - ago for ago in (0, 100, 200, GATE_MS)]
    outputs = (sim.dex.swap(symbol, side, dex.amount_in, at)["amount_out"] for at in moments)
    if dex.amount_out not in outputs:
        return False
    tokens, usdc = (
        (dex.amount_out, dex.amount_in) if side == "buy" else (dex.amount_in, dex.amount_out)
    )
    decimals = next(each["decimals"] for each in sim.dex.tokens() if each["symbol"] == symbol)
    amounts = Decimal(tokens).scaleb(-decimals), Decimal(usdc).scaleb(-6)
    books, pegs, sols = (
        [sim.book(f"{base}/USDT", depth, at) for at in moments]
        for base, depth in ((symbol, 50), ("USDC", 1), ("SOL", 1))
    )
    nets = (_net(side, *amounts, book, peg, sol) for book in books for peg in pegs for sol in sols)
    return any(net > 0 and abs(float(net) - opportunity.profit.net) < 1e-6 for net in nets)


def share_seen(rig):
    """The true opportunities since the start, and those of them that the engine reported."""
    spans = rig.sim.dex.opportunities(rig.started_ms)
    whole = [each for each in spans if each["end_ms"] and each["start_ms"] > rig.started_ms]
    reports = [
        (each.dex.token.symbol, SIDES[each.dex.direction], rig.true_ms(each.at_ns))
        for each in rig.seen
    ]
    return whole, [span for span in whole if any(_is_of(span, *report) for report in reports)]


def _is_of(span, symbol, side, at_ms):
    is_in_time = span["start_ms"] <= at_ms <= span["end_ms"] + GATE_MS
    return is_in_time and (span["symbol"], span["side"]) == (symbol, side)


def _net(side, tokens, usdc, book, peg, sol):
    fx_bid, fx_ask = Decimal(peg["bids"][0][0]), Decimal(peg["asks"][0][0])
    fixed = Decimal(LAMPORTS).scaleb(-9) * Decimal(sol["asks"][0][0]) / ((fx_bid + fx_ask) / 2)
    if side == "buy":
        return _value(book["bids"], tokens) * (1 - TAKER_FEE) / fx_ask - usdc - fixed
    return usdc - _value(book["asks"], tokens / (1 - TAKER_FEE)) / fx_bid - fixed


def _value(levels, amount):
    value = 0
    for price, size in levels:
        taken = min(amount, Decimal(size))
        value, amount = value + taken * Decimal(price), amount - taken
    return value
