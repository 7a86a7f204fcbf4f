"""The kinds of sampled game. A new family is a file in `families`, and a row here."""

from collections.abc import Callable
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from equiprobe.core.errors import InputError
from equiprobe.core.sampled import SampledGame
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.linear.game import SampledLinearGame
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.symmetric.game import SampledSymmetricGame
from equiprobe.theory.classes.game import FiniteClass, SampledClass
from equiprobe.theory.monitoring.game import PartialMonitoring, SampledMonitoring

if TYPE_CHECKING:
    from equiprobe.engine.problem import Problem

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

# Functions in `families`. Each loads on first use, so that a run imports only its own learners.
KINDS: dict[type[Any], str] = {
    SampledGame: "families.table.problem:problem",
    SampledClass: "theory.problems:class_problem",
    SampledMonitoring: "theory.problems:monitoring_problem",
    # It is a SampledMarkovGame too, so it comes first.
    SampledLinearMixtureGame: "families.linear_mixture.problem:problem",
    SampledMarkovGame: "families.markov.problem:problem",
    SampledSymmetricGame: "families.symmetric.problem:problem",
    SampledLinearGame: "families.structured.problem:linear_problem",
    SampledConcaveGame: "families.structured.problem:concave_problem",
}


def as_problem(game: Sampled) -> "Problem":
    """Look up what the user passed."""
    for kind, function in KINDS.items():
        if isinstance(game, kind):
            describe: Callable[[Any], Problem] = resolve_name(f"equiprobe.{function}")
            return describe(game)
    name = type(game).__name__
    if isinstance(game, FiniteClass | PartialMonitoring):
        raise InputError(f"a {name} needs a simulator: pass its .sampled(observe)")
    raise InputError(
        f"expected a SampledGame or another sampled game, not {name}; "
        "for known payoffs, call solve or gap"
    )
