"""What a user gets back, and its saved form."""

from equiprobe.results.result import DeviationGain, Progress, Result, Status
from equiprobe.results.solution import Solution

__all__ = ["DeviationGain", "Progress", "Result", "Solution", "Status"]
