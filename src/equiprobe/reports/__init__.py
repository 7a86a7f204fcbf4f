"""Results for people to read."""

from equiprobe.reports.progress import ProgressLine
from equiprobe.reports.terminal import print_result

__all__ = ["ProgressLine", "print_result"]
