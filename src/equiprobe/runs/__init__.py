"""The loop that calls the simulator, spreads the work and stores the samples."""

from equiprobe.runs.calls import RewardError, SimulatorError
from equiprobe.runs.interrupts import uninterrupted
from equiprobe.runs.loop import run

__all__ = ["RewardError", "SimulatorError", "run", "uninterrupted"]
