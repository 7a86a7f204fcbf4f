"""The loop that calls the simulator, spreads the work and stores the samples."""

from equiprobe.runs.errors import RewardError, SimulatorError, StoreError
from equiprobe.runs.interrupts import uninterrupted
from equiprobe.runs.loop import run

__all__ = ["RewardError", "SimulatorError", "StoreError", "run", "uninterrupted"]
