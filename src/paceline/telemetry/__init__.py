"""Who spends what, and alerts. Bots leave reports in the store, where any process can read them.

A request only bumps a `Tally`. One thread a process publishes the tallies and raises alerts.
"""

from paceline.telemetry.alerts import Alerts
from paceline.telemetry.hub import Telemetry
from paceline.telemetry.meter import Meter, Tally
from paceline.telemetry.names import bot_name
from paceline.telemetry.reports import Topic, Usage

__all__ = ["Alerts", "Meter", "Tally", "Telemetry", "Topic", "Usage", "bot_name"]
