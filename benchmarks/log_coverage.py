"""How often a bound from a log is wrong, however the log was collected and sorted.

Run it as `python -m benchmarks.log_coverage`. It exits with status 1 if a family misses too often.
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import polars as pl

import equiprobe as ep
from benchmarks.coverage import ROUNDING, Outcome, compare, report, true_gains
from equiprobe.arrays import Floats, Ints
from equiprobe.core.concepts import exact_values

Rng = np.random.Generator


class Case(NamedTuple):
    """A log, the payoffs that it came from, and how to certify it."""

    table: pl.DataFrame
    payoffs: Floats
    options: dict[str, Any]


def table_of(profiles: Ints, rewards: Floats) -> pl.DataFrame:
    """A log with the columns a0, a1, ... and r0, r1, ..., from arrays (n, K)."""
    actions = {f"a{player}": own for player, own in enumerate(profiles.T)}
    return pl.DataFrame(actions | {f"r{k}": own.astype(float) for k, own in enumerate(rewards.T)})


def round_robin(shape: tuple[int, ...], each: int) -> Ints:
    """(n, K): every profile, this many times."""
    return np.repeat(np.argwhere(np.ones(shape)), each, axis=0)


def coins(payoffs: Floats, profiles: Ints, rng: Rng) -> pl.DataFrame:
    """Each player tosses their own coin."""
    return table_of(profiles, rng.random(profiles.shape) < payoffs[:, *profiles.T].T)


def contest(odds: Floats, profiles: Ints, rng: Rng) -> Case:
    """One player wins."""
    won = rng.random(len(profiles)) < odds[*profiles.T]
    table = table_of(profiles, np.column_stack([won, ~won]))
    return Case(table, np.stack([odds, 1 - odds]), {"constant_sum": 1})


def _fair_and_sorted(rng: Rng) -> Case:
    case = contest(np.full((3, 3), 0.5), round_robin((3, 3), 200), rng)
    return case._replace(table=case.table.sort("r0"))


def _general(concept: str, shape: tuple[int, ...], rng: Rng) -> Case:
    payoffs = rng.uniform(0.4, 0.6, (len(shape), *shape))
    return Case(coins(payoffs, round_robin(shape, 300), rng), payoffs, {"concept": concept})


def _stopped_when_lucky(size: int, rng: Rng) -> Case:
    """Each pairing is played up to the match at which it looks most misleading, within reason."""
    profiles, results, played = [], [], np.arange(1, 3001)
    for row, column in np.ndindex(size, size):
        won = rng.random(len(played)) < 0.5
        luck = (np.cumsum(won) - played / 2) / np.sqrt(played / 4) * (1 if row == 0 else -1)
        count = np.append(np.flatnonzero(luck > 2.2), len(played) - 1)[0] + 1
        profiles.append(np.tile([row, column], (count, 1)))
        results.append(won[:count])
    won = np.concatenate(results)
    table = table_of(np.vstack(profiles), np.column_stack([won, ~won])).sort("r1")
    return Case(table, np.full((2, size, size), 0.5), {"constant_sum": 1})


def _following_the_advice(rng: Rng) -> Case:
    """Three rounds of playing the matches that the last result asked for."""
    odds = rng.uniform(0.35, 0.65, (3, 3))
    case = contest(odds, round_robin(odds.shape, 10), rng)
    for _ in range(3):
        advice = _certify(case, epsilon=0.15).next_matches
        if advice:
            pairs = np.array([match.actions for match in advice], dtype=int)
            more = np.repeat(pairs, [min(match.more, 500) for match in advice], axis=0)
            case = case._replace(table=pl.concat([case.table, contest(odds, more, rng).table]))
    return case


def _rare_prizes(rng: Rng) -> Case:
    """Most pairings show no noise at all, since their prize has not come up yet."""
    chances = rng.uniform(0, 0.02, (2, 2, 2))
    table = coins(chances, round_robin((2, 2), 100), rng).with_columns(pl.col("r0", "r1") / 2 + 0.3)
    return Case(table, chances / 2 + 0.3, {})


def _quiet(rng: Rng) -> Case:
    payoffs, profiles = rng.uniform(0.45, 0.55, (2, 3, 3)), round_robin((3, 3), 1000)
    noise = rng.uniform(-0.05, 0.05, profiles.shape)
    return Case(table_of(profiles, payoffs[:, *profiles.T].T + noise), payoffs, {})


def _unmet(rng: Rng) -> Case:
    """The pairings that never met would have upset the ranking."""
    odds, profiles = rng.uniform(0.4, 0.6, (4, 4)), round_robin((4, 4), 400)
    odds[0, 1], odds[2, 3] = 1, 0
    return contest(odds, profiles[odds[*profiles.T] % 1 > 0], rng)


def _uneven_seats(seats: str | None, rng: Rng) -> Case:
    """The first seat is worth much, and the agents that come first in the list mostly have it."""
    skill = rng.uniform(-0.1, 0.1, (4, 4))
    odds, profiles = 0.7 + skill - skill.T, round_robin((4, 4), 1000)
    kept = (profiles[:, 0] < profiles[:, 1]) | (rng.random(len(profiles)) < 0.1)
    fair = (odds + 1 - odds.T) / 2
    table = contest(odds, profiles[kept], rng).table
    return Case(
        table, np.stack([fair, fair.T]), {"constant_sum": 1, "symmetric": True, "seats": seats}
    )


def _winner_stays_on(rng: Rng) -> Case:
    """The winner keeps the first seat, so each result picks the next pairing. Then it is sorted."""
    skill = rng.uniform(-0.1, 0.1, (4, 4))
    odds, holder, rows = 0.5 + skill - skill.T, 0, []
    for step, luck in zip(rng.integers(1, 4, 3000), rng.random(3000), strict=True):
        challenger = (holder + step) % 4
        won = luck < odds[holder, challenger]
        rows.append([holder, challenger, won, not won])
        holder = holder if won else challenger
    table = table_of(*np.hsplit(np.array(rows), 2)).sort("r0", "a0")
    return Case(table, np.stack([odds, odds.T]), {"constant_sum": 1, "symmetric": True})


def _shared_prompts(rng: Rng) -> Case:
    """One draw decides a prompt in every pairing, and five judges repeat each result."""
    odds, prompts = rng.uniform(0.4, 0.6, (4, 4)), 150
    profiles = round_robin(odds.shape, prompts)
    prompt = np.arange(len(profiles)) % prompts
    won = rng.random(prompts)[prompt] < odds[*profiles.T]
    table = table_of(profiles, np.column_stack([won, ~won])).with_columns(prompt=prompt)
    options = {"constant_sum": 1, "group": "prompt"}
    return Case(pl.concat([table] * 5), np.stack([odds, 1 - odds]), options)


def _league(rng: Rng, size: int, each: int) -> tuple[Floats, Case]:
    """Agents to whom the seat makes no difference, in seats drawn at random."""
    skill = rng.uniform(-0.1, 0.1, (size, size))
    odds, profiles = 0.5 + skill - skill.T, rng.integers(size, size=(each * size**2, 2))
    case = contest(odds, profiles[profiles[:, 0] != profiles[:, 1]], rng)
    return odds, case._replace(options={"constant_sum": 1, "symmetric": True})


def swapped(table: pl.DataFrame) -> pl.DataFrame:
    """The same matches, as the other player would write them down."""
    return table.with_columns(a0="a1", a1="a0", r0="r1", r1="r0")


def _winner_first(share: float, seats: str | None, rng: Rng) -> Case:
    """In this share of the rows the winner is written first, and otherwise the lesser name."""
    _, case = _league(rng, 3, 500)
    by_result = pl.Series(rng.random(len(case.table)) < share)
    stays = pl.when(by_result).then(pl.col("r0") == 1).otherwise(pl.col("a0") < pl.col("a1"))
    table = pl.concat([case.table.filter(stays), swapped(case.table.filter(~stays))])
    return Case(table, case.payoffs, case.options | {"seats": seats})


def _one_way(advantage: float, seats: str | None, rng: Rng) -> Case:
    """Each pair meets in one order of seats."""
    odds, case = _league(rng, 4, 1)
    profiles = round_robin(odds.shape, 1000)
    table = contest(odds + advantage, profiles[profiles[:, 0] < profiles[:, 1]], rng).table
    return Case(table, case.payoffs, case.options | {"seats": seats})


def _two_rows_a_match(rng: Rng) -> Case:
    """Too few pairs to refuse, in shuffled rows with no ids."""
    _, case = _league(rng, 3, 100)
    table = pl.concat([case.table, swapped(case.table)])
    return case._replace(table=table[rng.permutation(len(table))])


def _copies_in_groups(rng: Rng) -> Case:
    """Each match has ten rows, in either order of seats, and its id is the group."""
    _, case = _league(rng, 3, 100)
    table = case.table.with_row_index("id")
    return Case(
        pl.concat([table, swapped(table)] * 5), case.payoffs, case.options | {"group": "id"}
    )


def _drifting(rng: Rng) -> Case:
    """The odds move throughout a fixed schedule, and the truth is their average."""
    odds, profiles = rng.uniform(0.4, 0.6, (3, 3)), round_robin((3, 3), 400)
    drift = np.tile(np.linspace(-0.4, 0.4, 400), odds.size)
    won = rng.random(len(profiles)) < odds[*profiles.T] + drift
    table = table_of(profiles, np.column_stack([won, ~won]))
    return Case(table, np.stack([odds, 1 - odds]), {"constant_sum": 1})


def _prompts_by_earlier_results(rng: Rng) -> Case:
    """The second action plays a prompt only while the first has done badly on the earlier ones."""
    easy = rng.random(400) < 0.5
    plays = np.append(True, np.cumsum(easy - 0.5)[:-1] <= 0)
    prompts, agents = np.r_[np.arange(400), np.flatnonzero(plays)], np.r_[[0] * 400, plays[plays]]
    table = table_of(agents[:, None], np.r_[0.7 + 0.1 * easy, easy[plays]][:, None])
    return Case(table.with_columns(prompt=prompts), np.array([[0.75, 0.5]]), {"group": "prompt"})


def _own_policy(concept: str, rng: Rng) -> Case:
    case = _general(concept, (3, 3), rng)
    return case._replace(
        options={"concept": concept, "policy": rng.dirichlet([0.3] * 9).reshape(3, 3)}
    )


FAMILIES: dict[str, Callable[[Rng], Case]] = {
    "fair coins, sorted": _fair_and_sorted,
    "stopped when lucky, 2 x 2": partial(_stopped_when_lucky, 2),
    "stopped when lucky, 6 x 6": partial(_stopped_when_lucky, 6),
    "following the advice": _following_the_advice,
    "rare prizes": _rare_prizes,
    "quiet rewards": _quiet,
    "unmet pairs": _unmet,
    "uneven seats": partial(_uneven_seats, None),
    "uneven seats, declared": partial(_uneven_seats, "assigned"),
    "winner stays on, sorted": _winner_stays_on,
    "winner first": partial(_winner_first, 1, None),
    "winner first in half the rows": partial(_winner_first, 0.5, None),
    "winner first, declared": partial(_winner_first, 0.8, "by-result"),
    "one order of seats, which matter": partial(_one_way, 0.15, None),
    "one order of seats, declared irrelevant": partial(_one_way, 0, "irrelevant"),
    "two rows a match": _two_rows_a_match,
    "copies in groups": _copies_in_groups,
    "drifting odds": _drifting,
    "shared prompts": _shared_prompts,
    "prompts by earlier results": _prompts_by_earlier_results,
    "Nash, three players": partial(_general, "nash", (2, 2, 2)),
    "pure Nash": partial(_general, "pure-nash", (3, 3)),
    "CE": partial(_general, "ce", (3, 3)),
    "CCE, three players": partial(_general, "cce", (2, 3, 2)),
    "own policy, CE": partial(_own_policy, "ce"),
}


def _certify(case: Case, **goal: float) -> ep.Result:
    players = range(len(case.payoffs))
    columns = {"actions": [f"a{k}" for k in players], "rewards": [f"r{k}" for k in players]}
    return ep.certify(case.table, reward_range=(0, 1), **columns, **case.options, **goal)


def run_trial(family: Callable[[Rng], Case], delta: float, seed: int) -> Outcome:
    """One log, and every bound in its result against the truth."""
    case = family(np.random.default_rng(seed))
    result, truth = _certify(case, delta=delta), ep.NormalFormGame(case.payoffs)
    policy, concept = result.policy, result.concept
    outcome = compare(
        result,
        ep.player_gaps(truth, policy, concept),
        exact_values(truth, policy),
        true_gains(truth, policy, concept),
    )
    for agent, _, lower, upper in result.ranking:
        if (
            not lower - ROUNDING
            <= case.payoffs[0, int(agent)] @ policy.marginals()[1]
            <= upper + ROUNDING
        ):
            return outcome._replace(anything_missed=True)
    return outcome


def main() -> int:
    return report(FAMILIES, run_trial)


if __name__ == "__main__":
    sys.exit(main())
