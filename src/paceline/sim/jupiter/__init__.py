"""Jupiter's swap API: its plans and budgets, and quotes that follow the simulated markets."""

from paceline.sim.jupiter.host import Jupiter

__all__ = ["Jupiter"]
