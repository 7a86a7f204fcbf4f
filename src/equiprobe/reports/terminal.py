"""A result laid out for a terminal."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from equiprobe.games import Outline, Policy
from equiprobe.reports.text import RewardFormat, percent, printable
from equiprobe.reports.verdict import guarantee, headline
from equiprobe.results import DeviationGain, Result

MAX_PLAYER_ROWS = 12
MAX_POLICY_TABLES = 6
MAX_POLICY_ROWS = 15
MAX_DEVIATION_ROWS = 6
MAX_RANKING_ROWS = 20
MAX_MATCH_ROWS = 10


def plain_console(file: IO[str] | None = None, *, stderr: bool = False) -> Console:
    """A console that reads no markup or emoji codes, since users' names may look like them."""
    return Console(file=file, stderr=stderr, markup=False, emoji=False, highlight=False)


def print_result(result: Result, file: IO[str] | None = None) -> None:
    """Print the verdict, policy, values, most tempting deviations and assumptions."""
    plain_console(file).print(Group(*_sections(result)))


def table(columns: Sequence[str], rows: Iterable[Iterable[object]], numbers: int = 0) -> Table:
    """Columns without rules, of which the last `numbers` align right. Long names wrap."""
    first_number = len(columns) - numbers
    layout = Table(
        *(
            Column(Text(printable(name)), overflow="fold")
            if position < first_number
            else Column(name, justify="right", no_wrap=True)
            for position, name in enumerate(columns)
        ),
        box=None,
        pad_edge=False,
        show_header=any(columns),
        header_style="dim",
    )
    for row in rows:
        layout.add_row(*(Text(printable(cell)) for cell in row))
    return layout


def _sections(result: Result) -> Iterator[RenderableType]:
    yield Text(headline(result), style="bold green" if result.certified else "bold yellow")
    yield Text(guarantee(result))
    seed = f", seed {result.seed}" if result.log is None else ""
    yield Text(
        f"concept {printable(result.concept)}, epsilon {result.epsilon:g}, "
        f"delta {result.delta:g}{seed}",
        style="dim",
    )
    yield from policy_sections(result.policy, result.players)
    rewards = RewardFormat(result.epsilon)
    yield from _values(result, rewards)
    # A ranking says what the deviations would, and for both players at once.
    yield from _ranking(result, rewards) if result.ranking else _deviations(result, rewards)
    yield from _next_matches(result)
    if result.assumptions:
        rows = (("-", assumption) for assumption in result.assumptions)
        yield from section("The bounds assume", table(["", ""], rows))


def section(title: str, *parts: RenderableType) -> Iterator[RenderableType]:
    """A title, with the parts indented below it."""
    yield Text(f"\n{title}", style="bold")
    for part in parts:
        yield Padding(part, (0, 0, 0, 2), expand=False)


def policy_sections(policy: Policy, players: Sequence[str]) -> Iterator[RenderableType]:
    """The policy's first few tables."""
    outlines = policy.outline(players)
    for outline in islice(outlines, MAX_POLICY_TABLES):
        yield from section(printable(outline.title), *_chances(outline))
    if next(outlines, None) is not None:
        yield Text("\nThe JSON result has the rest of the policy.", style="dim")


def _chances(outline: Outline) -> Iterator[RenderableType]:
    """The first rows with their probabilities, and a line for the others."""
    shown = ((*labels, percent(chance)) for labels, chance in outline.rows[:MAX_POLICY_ROWS])
    yield table([*outline.columns, "chance"], shown, numbers=1)
    if rest := outline.rows[MAX_POLICY_ROWS:]:
        yield Text(
            f"and {len(rest):,} more {outline.noun}{'s' * (len(rest) > 1)} with "
            f"{percent(sum(chance for _, chance in rest))} in all (the JSON result lists them)"
        )


def _values(result: Result, rewards: RewardFormat) -> Iterator[RenderableType]:
    rows = (
        (name, rewards.estimate(value), rewards.interval(*interval), rewards.interval(*gap))
        for name, value, interval, gap in zip(
            result.players,
            result.values,
            result.value_intervals,
            result.player_gap_intervals,
            strict=True,
        )
    )
    columns = ["player", "value", "interval", "share of the gap"]
    title = "Mean rewards under the policy"
    if len(result.players) > MAX_PLAYER_ROWS:
        title += f" ({MAX_PLAYER_ROWS} of {len(result.players):,} players)"
    return section(title, table(columns, islice(rows, MAX_PLAYER_ROWS), numbers=3))


def tempting_deviations(result: Result) -> list[DeviationGain]:
    """The deviations that change something, in falling order of their estimated gain."""
    # A gain known to be exactly 0 is that of doing what the policy does anyway.
    changes = [row for row in result.deviation_gains if not row.lower == row.upper == 0]
    changes.sort(key=lambda row: (math.isnan(row.gain), -np.nan_to_num(row.gain), -row.upper))
    return changes


def _deviations(result: Result, rewards: RewardFormat) -> Iterator[RenderableType]:
    changes = tempting_deviations(result)
    if not changes:
        return
    rows = [
        (result.players[player], name, rewards.estimate(gain), rewards.interval(lower, upper))
        for player, name, gain, lower, upper in changes[:MAX_DEVIATION_ROWS]
    ]
    yield from section(
        f"Most tempting deviations ({len(rows)} of {len(changes):,})",
        table(["player", "deviation", "gain", "interval"], rows, numbers=2),
    )


def _ranking(result: Result, rewards: RewardFormat) -> Iterator[RenderableType]:
    rows = [
        (place, agent, rewards.estimate(score), rewards.interval(lower, upper))
        for place, (agent, score, lower, upper) in enumerate(result.ranking[:MAX_RANKING_ROWS], 1)
    ]
    return section(
        f"Agents by their score against the policy ({len(rows)} of {len(result.ranking):,})",
        table(["rank", "agent", "score", "interval"], rows, numbers=2),
    )


def _next_matches(result: Result) -> Iterator[RenderableType]:
    rows = [
        (*actions, f"{played:,}", f"{more:,}")
        for actions, played, more in result.next_matches[:MAX_MATCH_ROWS]
    ]
    if rows:
        columns = [*result.players, "played", "more needed"]
        yield from section("Matches most worth playing next", table(columns, rows, numbers=2))
