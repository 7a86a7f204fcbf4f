"""The loop that calls the simulator."""

from equiprobe.runs.errors import RewardError, SimulatorError
from equiprobe.runs.loop import run

__all__ = ["RewardError", "SimulatorError", "run"]
