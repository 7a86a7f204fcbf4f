"""The kinds of game that the verbs take. A new family is a file in `families`, and a row here."""

from collections.abc import Callable
from typing import Any

from equiprobe.api.families import classes, linear_mixture, markov, structured, symmetric, tables
from equiprobe.api.families.problem import Known, Problem
from equiprobe.errors import InputError
from equiprobe.games import (
    FiniteClass,
    MarkovGame,
    NormalFormGame,
    PartialMonitoring,
    SampledClass,
    SampledConcaveGame,
    SampledGame,
    SampledLinearGame,
    SampledMarkovGame,
    SampledMonitoring,
)
from equiprobe.games.linear_mixture import SampledLinearMixtureGame
from equiprobe.games.symmetric import SampledSymmetricGame, SymmetricGame

DEFAULT_METHOD = "adaptive"

Sampled = (
    SampledGame
    | SampledClass
    | SampledMonitoring
    | SampledMarkovGame
    | SampledSymmetricGame
    | SampledLinearGame
    | SampledConcaveGame
)
KnownGame = NormalFormGame | MarkovGame | SymmetricGame

KINDS: dict[type[Any], Callable[[Any], Problem]] = {
    SampledGame: tables.problem,
    SampledClass: classes.class_problem,
    SampledMonitoring: classes.monitoring_problem,
    # It is a SampledMarkovGame too, so it comes first.
    SampledLinearMixtureGame: linear_mixture.problem,
    SampledMarkovGame: markov.problem,
    SampledSymmetricGame: symmetric.problem,
    SampledLinearGame: structured.linear_problem,
    SampledConcaveGame: structured.concave_problem,
}
KNOWN_KINDS: dict[type[Any], Known] = {
    NormalFormGame: tables.KNOWN,
    MarkovGame: markov.KNOWN,
    SymmetricGame: symmetric.KNOWN,
}


def as_problem(game: Sampled) -> Problem:
    """Look up what the user passed."""
    for kind, describe in KINDS.items():
        if isinstance(game, kind):
            return describe(game)
    name = type(game).__name__
    if isinstance(game, FiniteClass | PartialMonitoring):
        raise InputError(f"a {name} needs a simulator: pass its .sampled(observe)")
    raise InputError(
        f"expected a SampledGame or another sampled game, not {name}; "
        "for known payoffs, call solve or gap"
    )


def as_known(game: KnownGame, task: str, for_sampled: str) -> Known:
    """Look up a game whose payoffs `task` needs. `for_sampled` is the call for a simulator."""
    for kind, known in KNOWN_KINDS.items():
        if isinstance(game, kind):
            return known
    name = type(game).__name__
    if isinstance(game, tuple(KINDS)):
        raise InputError(f"{task} needs known payoffs; for a {name}, call {for_sampled}")
    raise InputError(
        f"{task} needs a NormalFormGame, a MarkovGame or a SymmetricGame, not {name}; call "
        f"NormalFormGame(payoffs) on an array of shape (K, A1, ..., AK), or "
        f"NormalFormGame([A, -A]) on a zero-sum matrix"
    )
