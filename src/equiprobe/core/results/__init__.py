"""What a user gets back, and its saved form."""

from equiprobe.core.results.effort import Effort
from equiprobe.core.results.reading import load
from equiprobe.core.results.records import to_json
from equiprobe.core.results.result import DeviationGain, Progress, Result, Status
from equiprobe.core.results.solution import Solution
from equiprobe.core.results.writing import check_writable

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
