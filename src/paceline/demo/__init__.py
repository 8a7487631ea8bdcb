"""Real ccxt bots against the simulator, each in a process of its own."""

from paceline.demo.urls import point_at

__all__ = ["point_at"]
