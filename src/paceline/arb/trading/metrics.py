"""Trading's KPIs as Prometheus metrics. Every series exists from the start."""

from collections.abc import Mapping
from math import nan

from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from paceline.arb.trading.kpis import kpis_of
from paceline.arb.trading.legs import Why
from paceline.arb.trading.trade import State
from paceline.arb.trading.trader import Trader


class TradingCollector(Collector):
    """It runs in the server's thread, so it copies whatever it iterates over."""

    def __init__(self, trader: Trader) -> None:
        self._trader = trader

    def collect(self) -> list[Metric]:
        trader, position = self._trader, self._trader.position
        kpis = kpis_of(position.experience.samples.copy())
        ended = {state.value: position.ended[state] for state in State if state is not State.OPEN}
        declined = {why.value: trader.declined[why] for why in Why}
        unresolved = len(position.open) + len(position.stranded)
        return [
            _gauges("p_fill", "The share of swaps that filled.", "size_bucket", kpis.p_fill),
            _gauges("slip_bp", "The quoted spread less the one got.", "quantile", kpis.slip_bp),
            _gauge("exec_spread_bp", "The spread that was got, before fees.", kpis.exec_spread_bp),
            _gauges("cost_bp", "Each cost, against the dollars swapped.", "kind", kpis.cost_bp),
            _gauge("EV_per_trade", "The mean net of a trade, in dollars.", kpis.EV_per_trade),
            _gauge("arb_net_usd", "The net of every trade in the journal.", float(position.net)),
            _gauge("arb_unresolved_trades", "Trades that are open or stranded.", unresolved),
            _gauge("arb_halted", "1 until a person resumes trading.", position.is_halted),
            _counters("arb_trades", "Trades that have ended.", "state", ended),
            _counters("arb_declined", "Opportunities that were not traded.", "reason", declined),
        ]


def _gauge(name: str, text: str, value: float | None) -> Metric:
    return GaugeMetricFamily(name, text, nan if value is None else value)


def _gauges(name: str, text: str, label: str, values: Mapping[str, float | None]) -> Metric:
    family = GaugeMetricFamily(name, text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], nan if value is None else value)
    return family


def _counters(name: str, text: str, label: str, counts: Mapping[str, int]) -> Metric:
    family = CounterMetricFamily(name, text, labels=[label])
    for key, count in counts.items():
        family.add_metric([key], count)
    return family
