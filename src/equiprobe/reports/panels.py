"""A result as tables with a mark beside each row. The page and the plots both draw these."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal, NamedTuple

from equiprobe.errors import InputError
from equiprobe.games import Outline
from equiprobe.reports.solution import PAYOFF_COLUMNS, payoff_rows
from equiprobe.reports.terminal import tempting_deviations
from equiprobe.reports.text import RewardFormat, percent
from equiprobe.results import Result, Solution

MAX_ROWS = 200
# More labels than this, as in a profile of many players, share one column.
MAX_COLUMNS = 5


class Row(NamedTuple):
    """Users' names as they were given, figures as they are shown, and the numbers to draw."""

    labels: Sequence[object]
    figures: Sequence[str]
    value: float = math.nan
    lower: float = math.nan
    upper: float = math.nan


@dataclass(frozen=True)
class Panel:
    """One table.

    Attributes:
        columns: The headings of the labels.
        figures: The headings of the figures. The first is what the marks show.
        rows: The first rows, the most telling first.
        row_count: How many rows there would be without a limit.
        mark: A bar up to each value, an interval around it, or nothing.
    """

    title: str
    columns: Sequence[str]
    figures: Sequence[str]
    rows: Sequence[Row]
    row_count: int
    mark: Literal["bar", "interval"] | None = None


def check_reportable(result: object, verb: str) -> None:
    """Refuse what has no verdict."""
    if not isinstance(result, Result | Solution):
        raise InputError(f"{verb} takes a Result or a Solution, not a {type(result).__name__}")


def policy_panels(result: Result | Solution) -> Iterator[Panel]:
    """A panel for each of the policy's own tables."""
    return map(_chances, result.policy.outline(result.players))


def value_panel(result: Result | Solution) -> Panel:
    """What each player earns, and could gain."""
    count = len(result.players)
    if isinstance(result, Solution):
        rows = (Row([name], figures) for name, *figures in payoff_rows(result))
        return _panel("Payoffs", PAYOFF_COLUMNS[:1], PAYOFF_COLUMNS[1:], rows, count)
    rewards = RewardFormat(result.epsilon)
    per_player = zip(
        result.players,
        result.values,
        result.value_intervals,
        result.player_gap_intervals,
        strict=True,
    )
    rows = (
        Row([name], [rewards.estimate(value), rewards.interval(*interval), rewards.interval(*gap)])
        for name, value, interval, gap in per_player
    )
    figures = ["mean reward", "interval", "share of the gap"]
    return _panel("Mean rewards", ["player"], figures, rows, count)


def gain_panel(result: Result) -> Panel | None:
    """The deviations, the most tempting first. Players with the same figures share a row."""
    changes: dict[tuple[str, float, float, float], list[str]] = {}
    for player, name, gain, lower, upper in tempting_deviations(result):
        changes.setdefault((name, gain, lower, upper), []).append(result.players[player])
    rows = (
        _interval_row([_group(names, len(result.players)), name], result.epsilon, *numbers)
        for (name, *numbers), names in changes.items()
    )
    title, columns = "Gains from deviating", ["player", "deviation"]
    panel = _panel(title, columns, ["gain", "interval"], rows, len(changes), "interval")
    return panel if changes else None


def ranking_panel(result: Result) -> Panel | None:
    """The agents of a symmetric log, the best first."""
    rows = (
        _interval_row([f"{place}. {agent}"], result.epsilon, *numbers)
        for place, (agent, *numbers) in enumerate(result.ranking, start=1)
    )
    title, count = "Agents by their score against the policy", len(result.ranking)
    return (
        _panel(title, ["agent"], ["score", "interval"], rows, count, "interval") if count else None
    )


def next_match_panel(result: Result) -> Panel | None:
    """The pairings that a log most lacks."""
    rows = (
        Row(actions, [f"{played:,}", f"{more:,}"]) for actions, played, more in result.next_matches
    )
    title, count = "Matches most worth playing next", len(result.next_matches)
    return _panel(title, result.players, ["played", "more needed"], rows, count) if count else None


def effort_panel(result: Result) -> Panel | None:
    """The places that were sampled, the most often first."""
    effort = result.effort
    if effort is None or not any(effort.calls):
        return None
    places = sorted(zip(effort.labels, effort.calls, strict=True), key=lambda place: -place[1])
    rows = (Row(labels, [f"{calls:,}"], calls) for labels, calls in places)
    return _panel("Where the samples went", effort.columns, ["samples"], rows, len(places), "bar")


def _chances(outline: Outline) -> Panel:
    rows = (Row(labels, [percent(chance)], chance) for labels, chance in outline.rows)
    return _panel(outline.title, outline.columns, ["chance"], rows, len(outline.rows), "bar")


def _group(names: Sequence[str], player_count: int) -> str:
    return "any" if len(set(names)) == player_count > 1 else ", ".join(names)


def _interval_row(
    labels: Sequence[object], epsilon: float, value: float, lower: float, upper: float
) -> Row:
    rewards = RewardFormat(epsilon)
    figures = [rewards.estimate(value), rewards.interval(lower, upper)]
    return Row(labels, figures, value, lower, upper)


def _panel(
    title: str,
    columns: Sequence[str],
    figures: Sequence[str],
    rows: Iterable[Row],
    row_count: int,
    mark: Literal["bar", "interval"] | None = None,
) -> Panel:
    kept = list(islice(rows, MAX_ROWS))
    if len(columns) > MAX_COLUMNS:
        columns = [", ".join(columns)]
        kept = [row._replace(labels=[", ".join(map(str, row.labels))]) for row in kept]
    return Panel(title, columns, figures, kept, row_count, mark)
