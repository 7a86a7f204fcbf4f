"""Other libraries' solvers. Each takes a game and concept, and returns a call for its policy."""

from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import optimize

import equiprobe as ep
from equiprobe.arrays import Floats
from equiprobe.core.concepts import as_concept
from equiprobe.solvers.constraints import gain_matrix

Peers = dict[str, Callable[[ep.NormalFormGame, str], Callable[[], Any]]]


def _quantecon_minmax(game: ep.NormalFormGame, concept: str) -> Callable[[], Any]:
    from quantecon.optimize import minmax

    matrix = game.payoffs[0].copy()
    minmax(np.eye(2))  # compiles it
    return lambda: list(minmax(matrix)[1:])


def _quantecon_pivoting(game: ep.NormalFormGame, concept: str) -> Callable[[], Any]:
    from quantecon import game_theory

    theirs = game_theory.NormalFormGame(np.moveaxis(game.payoffs, 0, -1))
    game_theory.lemke_howson(theirs, capping=50)  # compiles it
    return lambda: list(game_theory.lemke_howson(theirs, capping=50))


def _scipy_minimax(game: ep.NormalFormGame, concept: str) -> Callable[[], Any]:
    rows, columns = game.actions.shape

    def run() -> list[Floats]:
        found = optimize.linprog(
            -np.ones(columns), game.payoffs[0] + 1, np.ones(rows), method="highs-ipm"
        )
        return [weights / weights.sum() for weights in (found.ineqlin.marginals, found.x)]

    return run


def _all_gains(game: ep.NormalFormGame, concept: str) -> Any:
    deviations = as_concept(concept).deviations(game.actions)
    options, cells = np.arange(len(deviations.option_slot)), np.arange(game.actions.cell_count)
    return gain_matrix(deviations, game.payoffs, options, cells)


def _scipy_welfare(game: ep.NormalFormGame, concept: str) -> Callable[[], Any]:
    gains, cost = _all_gains(game, concept), -game.payoffs.sum(axis=0).ravel()
    limits = gains, np.zeros(gains.shape[0]), np.ones((1, len(cost))), [1.0]
    return lambda: _table(optimize.linprog(cost, *limits, method="highs-ipm").x, game)


def _clarabel_entropy(game: ep.NormalFormGame, concept: str) -> Callable[[], Any]:
    import cvxpy

    gains, joint = _all_gains(game, concept), cvxpy.Variable(game.actions.cell_count)

    def run() -> Floats | None:
        limits = [gains @ joint <= 0, cvxpy.sum(joint) == 1]
        try:
            cvxpy.Problem(cvxpy.Maximize(cvxpy.sum(cvxpy.entr(joint))), limits).solve("CLARABEL")
        except cvxpy.SolverError:
            return None
        return _table(joint.value, game)

    return run


def _polarix_entropy(game: ep.NormalFormGame, concept: str) -> Callable[[], Any]:
    import polarix

    actions = tuple(map(np.arange, game.actions.shape))
    theirs = polarix.Game(payoffs=game.payoffs, actions=actions, players=game.players)

    def run() -> Floats:
        found = polarix.solve(theirs, polarix.ce_maxent, disable_progress_bar=True)
        return _table(np.asarray(found.joint, dtype=float), game)

    return run


def _gambit_polymatrix(game: ep.NormalFormGame, concept: str) -> Callable[[], Any]:
    import pygambit

    theirs = ep.convert.to_pygambit(game)

    def run() -> list[Floats] | None:
        profile = pygambit.nash.ipa_solve(theirs).equilibrium
        if profile is None:
            return None
        weights = ([max(p, 0.0) for _, p in profile[player]] for player in theirs.players)
        return [np.divide(own, sum(own)) for own in weights]

    return run


def _table(weights: Floats, game: ep.NormalFormGame) -> Floats:
    clipped = np.maximum(weights, 0.0)
    return (clipped / clipped.sum()).reshape(game.actions.shape)


MINIMAX = {"QuantEcon minmax": _quantecon_minmax, "SciPy highs-ipm": _scipy_minimax}
PIVOTING = {"QuantEcon lemke_howson": _quantecon_pivoting}
WELFARE = {"SciPy highs-ipm": _scipy_welfare}
POLYMATRIX = {"Gambit ipa": _gambit_polymatrix}
CONIC = {"CVXPY with Clarabel": _clarabel_entropy}
GRADIENT = {"polarix": _polarix_entropy}
