"""What a user gets back, and its saved form."""

from equiprobe.results.effort import Effort
from equiprobe.results.reading import load
from equiprobe.results.records import to_json
from equiprobe.results.result import DeviationGain, Progress, Result, Status
from equiprobe.results.solution import Solution
from equiprobe.results.writing import check_writable

__all__ = [
    "DeviationGain",
    "Effort",
    "Progress",
    "Result",
    "Solution",
    "Status",
    "check_writable",
    "load",
    "to_json",
]
