"""Textbook games of two players, whose hands sometimes slip."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.catalog.parts import numbered, positions, with_origin, within
from equiprobe.core.arrays import Floats
from equiprobe.core.sampled import SampledGame


@with_origin
def chicken(slip: float = 0.1) -> SampledGame:
    """Two drivers swerve or dare; a correlated equilibrium can pay more in all than any Nash.

    Daring pays 7 against a driver who swerves, and that driver gets 2. Two who swerve get 6
    each, and two who dare get nothing.

    Args:
        slip: The chance that a player's action is replaced by a uniformly random one.
    """
    return _slippery_game({"swerve": [6, 2], "dare": [7, 0]}, slip, "driver")


@with_origin
def rock_paper_scissors(slip: float = 0.1, tie: float = 0.5) -> SampledGame:
    """Rock, paper, scissors with slips of the hand; the only Nash equilibrium is uniform.

    A win pays 1 and a loss 0.

    Args:
        slip: The chance that a player's action is replaced by a uniformly random one.
        tie: What a tie pays each player. At 0 this is Shapley's game, in which a mediator who
            avoids ties gives both players more than the Nash equilibrium does.
    """
    draw = within(tie, "tie", 0, 1)
    rows = {"rock": [draw, 0, 1], "paper": [1, draw, 0], "scissors": [0, 1, draw]}
    return _slippery_game(rows, slip, "player")


def _slippery_game(rows: dict[str, list[float]], slip: float, role: str) -> SampledGame:
    """A symmetric game, from what each action earns against each of the other player's."""
    table = np.array(list(rows.values()), dtype=float)
    chance = within(slip, "slip", 0, 1)
    totals = np.unique(table + table.T)
    return SampledGame(
        partial(_play, actions=list(rows), table=table, slip=chance),
        [list(rows)] * 2,
        (table.min(), table.max()),
        batched=True,
        constant_sum=totals[0] if len(totals) == 1 else None,
        symmetric=True,
        deterministic=chance == 0,
        players=numbered(role, 2),
    )


def _play(
    profiles: NDArray[Any], rng: np.random.Generator, actions: list[str], table: Floats, slip: float
) -> Floats:
    meant = positions(profiles, actions)
    slipped = rng.random(meant.shape) < slip
    played = np.where(slipped, rng.integers(len(actions), size=meant.shape), meant)
    return table[played, played[:, ::-1]]
