"""A known game's solution, in sentences and for a terminal."""

from collections.abc import Iterator
from itertools import islice
from typing import IO

from rich.console import Group
from rich.text import Text

from equiprobe.reports.terminal import (
    MAX_PLAYER_ROWS,
    plain_console,
    policy_sections,
    section,
    table,
)
from equiprobe.reports.text import upper_bound
from equiprobe.reports.verdict import equilibrium_name
from equiprobe.results import Solution

PAYOFF_COLUMNS = ("player", "mean payoff", "gain from deviating")
# Less than this is shown as 0, since it is what rounding leaves of a 0.
_DUST = 1e-12


def print_solution(solution: Solution, file: IO[str] | None = None) -> None:
    """Print the verdict, the policy and the players' payoffs."""
    title = "Payoffs under the policy"
    if len(solution.players) > MAX_PLAYER_ROWS:
        title += f" ({MAX_PLAYER_ROWS} of {len(solution.players):,} players)"
    rows = islice(payoff_rows(solution), MAX_PLAYER_ROWS)
    plain_console(file).print(
        Group(
            Text(solution_headline(solution), style="bold green"),
            Text(solution_guarantee(solution)),
            *policy_sections(solution.policy, solution.players),
            *section(title, table(PAYOFF_COLUMNS, rows, numbers=2)),
        )
    )


def solution_headline(solution: Solution) -> str:
    """What was found."""
    return f"Solved: a {equilibrium_name(solution.concept)}."


def solution_guarantee(solution: Solution) -> str:
    """How exact it is."""
    return (
        f"The gap (what the players could gain by deviating, added up) is "
        f"{upper_bound(solution.gap)}, computed from the game's payoffs."
    )


def payoff_rows(solution: Solution) -> Iterator[tuple[str, str, str]]:
    """Per player, the texts under `PAYOFF_COLUMNS`."""
    dust = max(_DUST, solution.gap)
    figures = zip(solution.players, solution.values, solution.player_gaps, strict=True)
    for name, value, gap in figures:
        yield name, f"{value if abs(value) > dust else 0:.8g}", upper_bound(gap)
