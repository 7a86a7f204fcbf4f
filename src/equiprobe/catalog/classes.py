"""Classes of models, and partial monitoring."""

from collections.abc import Hashable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.catalog.parts import count_within, with_origin, within
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_distribution
from equiprobe.theory.classes.game import FiniteClass, SampledClass, as_class
from equiprobe.theory.classes.kinds import GameClass, ModelClass
from equiprobe.theory.monitoring.game import MAX_ACTIONS, PartialMonitoring, SampledMonitoring


@with_origin
def needle_bandit(arms: int = 10, levels: int = 4, truth: int = 0) -> SampledClass:
    """Fair coins, of which one is better by an unknown margin (the paper's Proposition 3.2).

    Args:
        arms: The number of coins (A).
        levels: The margin is one of 1/4, 1/8, ..., 2^-levels (L).
        truth: The position of the model that the simulator follows.
    """
    arms, levels = count_within(arms, "arms", 2, 200), count_within(levels, "levels", 2, 20)
    margins = 0.5 ** np.arange(2, levels + 1)
    means = 0.5 + np.kron(margins[:, None], np.eye(arms))
    names = [f"arm {arm} leads by {margin:g}" for margin in margins for arm in range(arms)]
    return following(ModelClass.bernoulli(means, names=names), truth)


@with_origin
def revealing_action(doors: int = 8, accuracy: float = 0.3, truth: int = 0) -> SampledClass:
    """A prize lies behind one door; opening shows nothing, but a worthless question gives a hint.

    Args:
        doors: The number of doors.
        accuracy: The chance that the hint names the right door; the others are equally likely.
        truth: The door that hides the prize.
    """
    doors, accuracy = count_within(doors, "doors", 2, 200), within(accuracy, "accuracy", 0, 1)
    laws = np.zeros((doors, doors + 1, doors + 1))
    laws[:, :doors, doors] = 1
    laws[:, doors, :doors] = np.where(np.eye(doors), accuracy, (1 - accuracy) / (doors - 1))
    names = [f"door {door}" for door in range(doors)]
    values, decisions, outcomes = np.eye(doors, doors + 1), [*names, "ask"], [*names, "nothing"]
    return following(ModelClass(laws, values, decisions, names=names, outcomes=outcomes), truth)


@with_origin
def hidden_edge(moves: int = 4, edge: float = 0.2, truth: int = 0) -> SampledClass:
    """A class of games: an even contest, but for one move that wins or loses more against one.

    Args:
        moves: Each player's number of moves. Equal moves favour the first player, 60 to 40.
        edge: What the unknown pair of moves adds to the first player's chance, or takes from it.
        truth: The position of the game that the simulator follows.
    """
    moves, edge = count_within(moves, "moves", 2, 12), within(edge, "edge", 0, 0.4)
    bumps = np.eye(moves**2).reshape(-1, moves, moves)
    wins = 0.5 + 0.1 * np.eye(moves) + edge * np.concatenate([bumps, -bumps])
    names = [f"{pair} favours {who}" for who in (0, 1) for pair in np.ndindex(moves, moves)]
    laws, payoffs = np.stack([1 - wins, wins], axis=-1), np.stack([wins, 1 - wins], axis=1)
    return following(GameClass(laws, payoffs, names=names, outcomes=["loss", "win"]), truth)


@with_origin
def dynamic_pricing(
    demand: ArrayLike = (0.1, 0.15, 0.4, 0.25, 0.1), no_sale: float = 2.0
) -> SampledMonitoring:
    """A seller names a price, and sees only whether the customer bought.

    A sale loses what more the customer would have paid.

    Args:
        demand: The chance that a customer would pay at most 1, 2 and so on; these are the prices.
        no_sale: The loss when the customer leaves.
    """
    chances = as_distribution(demand, "demand")
    if chances.ndim != 1 or len(chances) > MAX_ACTIONS:
        raise InputError(f"demand must be a flat list of at most {MAX_ACTIONS} probabilities")
    prices = np.arange(1, len(chances) + 1)
    surplus = prices - prices[:, None]
    loss = np.where(surplus >= 0, surplus, within(no_sale, "no_sale", 0, np.inf))
    game = PartialMonitoring(loss, np.where(surplus >= 0, "bought", "left"), prices)
    return game.sampled(partial(_feedback, game=game, edges=np.cumsum(chances)[:-1]))


def following(models: FiniteClass | SampledClass, truth: int) -> SampledClass:
    """The class, joined to a simulator that follows the model at position `truth`."""
    models = as_class(models)
    position = count_within(truth, "truth", 0, len(models) - 1)
    edges = np.cumsum(models.observations[position], axis=-1)[..., :-1]
    return models.sampled(partial(_outcome, models=models, edges=edges))


def _outcome(decision: Any, rng: np.random.Generator, models: FiniteClass, edges: Floats) -> int:
    profile = (decision,) if isinstance(models, ModelClass) else decision
    return _draw(edges[models.actions.locate(profile)], rng)


def _feedback(
    action: Any, rng: np.random.Generator, game: PartialMonitoring, edges: Floats
) -> Hashable:
    return game.feedback[game.actions.index(0, action)][_draw(edges, rng)]


def _draw(edges: Floats, rng: np.random.Generator) -> int:
    return int(edges.searchsorted(rng.random(), side="right"))
