import io
import math

import pytest
from rich.console import Console

from equiprobe.core.results import Progress
from equiprobe.reports import ProgressLine


def written(updates, budget=None, terminal=False):
    """What is shown for some (seconds, progress)."""
    file = io.StringIO()
    console = Console(
        file=file, force_terminal=terminal, highlight=False, _environ={"TERM": "xterm"}
    )
    clock = iter([0, *(seconds for seconds, _ in updates), updates[-1][0]]).__next__
    with ProgressLine(budget, console, clock) as show:
        for _, progress in updates:
            show(progress)
    return file.getvalue()


@pytest.mark.parametrize(
    ("progress", "budget", "line"),
    [
        (Progress(0, math.inf, 0.05, None), None, "0 calls | no bound yet, target 0.05"),
        (Progress(900, 0.049, 0.05, 70), None, "900 calls | gap <= 0.049, target 0.05"),
        (
            Progress(1000, 0.12341, 0.05, 30_000),
            None,
            "1,000 calls | gap <= 0.124, target 0.05 | about 30,000 calls, 5 min left",
        ),
        (
            Progress(1000, 0.2, 0.05, 30_000),
            3000,
            "1,000 calls | gap <= 0.2, target 0.05 | budget ends in 2,000 calls, 20 s",
        ),
    ],
)
def test_the_line_forecasts_from_the_pace_so_far(progress, budget, line):
    assert written([(10, progress)], budget) == line + "\n"


def test_a_log_gets_few_lines_and_a_terminal_gets_all():
    updates = [(tick / 10, Progress(tick, 0.5, 0.05, None)) for tick in range(650)]
    log = written(updates)
    assert [int(line.split()[0]) for line in log.splitlines()] == [*range(0, 650, 30), 649]
    assert "\x1b" not in log
    screen = written(updates[:50], terminal=True)
    assert all(f"{calls} calls" in screen for calls in range(50))
    assert screen.count("\n") <= 1
