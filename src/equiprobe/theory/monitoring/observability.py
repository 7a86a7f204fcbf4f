"""The four classes of partial monitoring, from the geometry of losses and signals."""

import itertools
from typing import Literal

import numpy as np
from scipy.linalg import orth

from equiprobe.arrays import Floats, Ints
from equiprobe.core.errors import InputError
from equiprobe.solvers.lp import LinearProgram, minimise
from equiprobe.theory.monitoring.game import PartialMonitoring, SampledMonitoring

# Relative to the largest entry of a difference between two actions' losses.
TOLERANCE = 1e-8


def classify(
    game: PartialMonitoring | SampledMonitoring,
) -> Literal["trivial", "easy", "hard", "hopeless"]:
    """The class of a game, by its least regret over T rounds: 0, T^(1/2), T^(2/3) or T.

    It is trivial if one action is always best, and hopeless if feedback cannot tell how two
    actions that may be best compare. It is easy if any two neighbours can be compared by playing
    only actions that are best on their border, and hard otherwise.
    """
    if isinstance(game, SampledMonitoring):
        game = game.game
    if not isinstance(game, PartialMonitoring):
        raise InputError(f"expected a PartialMonitoring, not {type(game).__name__}")
    contenders = pareto_actions(game)
    if len(contenders) == 1:
        return "trivial"
    if not is_observable(game, contenders):
        return "hopeless"
    for first, second in itertools.combinations(contenders, 2):
        differences = _differences(game, first)
        border = differences[second]
        across = differences - np.outer(differences @ border / (border @ border), border)
        tied = np.abs(across).max(axis=1) <= TOLERANCE
        if not _reveals(game.signals[tied], border) and _has_room(differences[~tied], border):
            return "hard"
    return "easy"


def pareto_actions(game: PartialMonitoring) -> Ints:
    """The actions that are strictly best under some distribution; of equal ones, the first."""
    found = []
    for action in range(len(game.loss)):
        differences = _differences(game, action)
        unlike = np.any(differences, axis=1)
        if unlike[:action].all() and _has_room(differences[unlike], np.zeros(game.loss.shape[1])):
            found.append(action)
    # Many actions that are each best by less than the tolerance are as good as one.
    return np.array(found or [game.loss.sum(axis=1).argmin()], dtype=np.intp)


def is_observable(game: PartialMonitoring, contenders: Ints) -> bool:
    """Whether the feedback of all actions together fixes how these actions compare."""
    return _reveals(game.signals, _differences(game, contenders[0])[contenders])


def lasting_gaps(game: PartialMonitoring, contenders: Ints, law: Floats) -> Floats:
    """(actions,): each one's largest gap among the laws that give the same feedback as this."""
    rows = _signal_rows(game.signals)
    program = LinearProgram()
    program.add_rows(np.zeros((len(rows), 0)), (rows @ law, rows @ law))
    program.add_columns(np.zeros(len(law)), rows)
    gaps = np.zeros(len(game.loss))
    for action, rival in itertools.product(range(len(gaps)), contenders):
        gains = game.loss[action] - game.loss[rival]
        if gains.max() > gaps[action]:
            program.set_cost(-gains / np.abs(gains).max())
            solution = program.solve()
            gaps[action] = max(gaps[action], gains @ (solution.variables if solution else law))
    return gaps


def _signal_rows(signals: Floats) -> Floats:
    return np.unique(signals.reshape(-1, signals.shape[2]), axis=0)


def _differences(game: PartialMonitoring, action: int) -> Floats:
    """Each action's loss less this one's, scaled to a largest entry of 1, or else 0."""
    differences = game.loss - game.loss[action]
    sizes = np.abs(differences).max(axis=1, keepdims=True)
    is_real = sizes > 1e-14 * np.abs(game.loss).max()
    return np.asarray(np.divide(differences, sizes, out=np.zeros_like(differences), where=is_real))


def _reveals(signals: Floats, differences: Floats) -> bool:
    basis = orth(_signal_rows(signals).T)
    return bool(np.abs(differences - differences @ basis @ basis.T).max() <= TOLERANCE)


def _has_room(positive: Floats, zero: Floats) -> bool:
    """Whether a law with full support makes each row of `positive` positive, and `zero` zero."""
    outcomes = len(zero)
    strict = np.vstack([positive, np.eye(outcomes)])
    matrix = np.block(
        [
            [strict, -np.ones((len(strict), 1))],
            [zero, np.zeros(1)],
            [np.ones(outcomes), np.zeros(1)],
        ]
    )
    bounds = (
        np.append(np.zeros(len(strict)), [0, 1]),
        np.append(np.full(len(strict), np.inf), [0, 1]),
    )
    cost = -np.eye(1, outcomes + 1, outcomes)[0]
    solution = minimise(cost, matrix, bounds, tolerance=TOLERANCE / 10)
    return solution is not None and -solution.value > TOLERANCE
