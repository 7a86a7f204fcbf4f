"""A result laid out for a terminal."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

import numpy as np
from rich.console import Console, Group, RenderableType
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from equiprobe.arrays import Floats
from equiprobe.games import JointPolicy, Profile
from equiprobe.reports.text import RewardFormat, percent, printable
from equiprobe.reports.verdict import guarantee, headline
from equiprobe.results import Result

MAX_POLICY_ROWS = 15
MAX_DEVIATION_ROWS = 6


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
    yield Text(
        f"concept {printable(result.concept)}, epsilon {result.epsilon:g}, "
        f"delta {result.delta:g}, seed {result.seed}",
        style="dim",
    )
    if isinstance(result.policy, JointPolicy):
        yield from _joint_policy(result.policy, result.players)
    else:
        yield from _mixtures(result)
    rewards = RewardFormat(result.epsilon)
    yield from _values(result, rewards)
    yield from _deviations(result, rewards)
    if result.assumptions:
        rows = (("-", assumption) for assumption in result.assumptions)
        yield from section("The bounds assume", table(["", ""], rows))


def section(title: str, *parts: RenderableType) -> Iterator[RenderableType]:
    """A title, with the parts indented below it."""
    yield Text(f"\n{title}", style="bold")
    for part in parts:
        yield Padding(part, (0, 0, 0, 2), expand=False)


def _mixtures(result: Result) -> Iterator[RenderableType]:
    """One table for each different mixture, headed by the players who use it."""
    users: dict[tuple[tuple[Profile, float], ...], list[str]] = {}
    policy = result.policy
    for name, actions, mix in zip(result.players, policy.actions, policy.marginals(), strict=True):
        played = tuple(((str(actions[index]),), mix[index]) for index in likeliest_first(mix))
        users.setdefault(played, []).append(printable(name))
    for played, names in users.items():
        title = f"Policy of {' and '.join(names)}" + ", independently" * (len(names) > 1)
        title = title if len(result.players) > 1 else "Policy"
        yield from section(title, *_chances(["action"], played, "action"))


def likeliest_first(mixture: Floats) -> list[int]:
    return [int(index) for index in np.argsort(-mixture, kind="stable") if mixture[index]]


def _joint_policy(policy: JointPolicy, players: Sequence[str]) -> Iterator[RenderableType]:
    title = "Policy: a mediator draws a row and tells each player their own action"
    return section(title, *_chances(players, policy.support(), "row"))


def _chances(
    columns: Sequence[str], rows: Sequence[tuple[Profile, float]], noun: str
) -> Iterator[RenderableType]:
    """The first rows with their probabilities, and a line for the others."""
    shown = ((*actions, percent(chance)) for actions, chance in rows[:MAX_POLICY_ROWS])
    yield table([*columns, "chance"], shown, numbers=1)
    if rest := rows[MAX_POLICY_ROWS:]:
        yield Text(
            f"and {len(rest):,} more {noun}{'s' * (len(rest) > 1)} with "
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
    return section("Mean rewards under the policy", table(columns, rows, numbers=3))


def _deviations(result: Result, rewards: RewardFormat) -> Iterator[RenderableType]:
    # A gain known to be exactly 0 is that of doing what the policy does anyway.
    changes = [row for row in result.deviation_gains if not row.lower == row.upper == 0]
    if not changes:
        return
    changes.sort(key=lambda row: (math.isnan(row.gain), -np.nan_to_num(row.gain), -row.upper))
    rows = [
        (result.players[player], name, rewards.estimate(gain), rewards.interval(lower, upper))
        for player, name, gain, lower, upper in changes[:MAX_DEVIATION_ROWS]
    ]
    yield from section(
        f"Most tempting deviations ({len(rows)} of {len(changes):,})",
        table(["player", "deviation", "gain", "interval"], rows, numbers=2),
    )
