"""The verbs for a game whose payoffs are known."""

from dataclasses import replace
from typing import Any, get_args

from equiprobe.api.methods import KINDS
from equiprobe.core.arrays import Floats
from equiprobe.core.concepts import Concept, as_concept
from equiprobe.core.errors import InputError
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.policies import PolicyLike
from equiprobe.core.results import Solution
from equiprobe.engine.known import Known
from equiprobe.families.markov import known as markov
from equiprobe.families.markov.known_game import MarkovGame
from equiprobe.families.symmetric import known as symmetric
from equiprobe.families.symmetric.game import SymmetricGame
from equiprobe.families.table import known as tables
from equiprobe.solvers import Objective, list_equilibria

KnownGame = NormalFormGame | MarkovGame | SymmetricGame
KNOWN_KINDS: dict[type[Any], Known] = {
    NormalFormGame: tables.KNOWN,
    MarkovGame: markov.KNOWN,
    SymmetricGame: symmetric.KNOWN,
}


def solve(
    game: KnownGame, concept: str | Concept = "nash", *, objective: Objective | None = None
) -> Solution:
    """An equilibrium of a known game, with a gap under 1e-7 of the payoff range.

    Args:
        game: The game.
        concept: "nash", "pure-nash", "ce", "cce" or a `Concept`.
        objective: Which equilibrium: that with the most "welfare" (the sum of the payoffs) or
            "entropy". By default, whichever is quickest to find. For Nash, welfare needs a small
            two-player game, and entropy a two-player constant-sum game.

    Raises:
        NoEquilibriumError: The game has no such equilibrium, or the search failed.

    Example:
        >>> chicken = NormalFormGame([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])
        >>> solve(chicken, "ce", objective="welfare").values.round(6)
        array([5.25, 5.25])
    """
    known, chosen = _as_known(game, "solve", "learn(game)"), as_concept(concept)
    if objective not in (None, *get_args(Objective)):
        raise InputError(f'objective must be "welfare", "entropy" or None, not {objective!r}')
    return replace(known.solve(game, chosen, objective), players=game.players)


def equilibria(game: NormalFormGame, concept: str | Concept = "nash") -> list[Solution]:
    """Every pure equilibrium ("pure-nash"), or every extreme one of a small two-player game.

    Where payoffs tie, Nash equilibria can form continuous sets, and the extreme ones are the
    corners of those sets. Otherwise they are all the equilibria.
    """
    _as_known(game, "equilibria", "learn(game)")
    if not isinstance(game, NormalFormGame):
        raise InputError(
            f"equilibria needs a NormalFormGame, not a {type(game).__name__}; solve finds one"
        )
    chosen = as_concept(concept)
    found = (tables.verified(game, policy, chosen) for policy in list_equilibria(game, chosen))
    return [replace(solution, players=game.players) for solution in found]


def gap(game: KnownGame, policy: PolicyLike, concept: str | Concept = "nash") -> float:
    """The players' best gains from deviating, added up: 0 exactly at an equilibrium.

    The policy is a `Policy`, a joint table, one mixture per player, or `{profile: probability}`.
    """
    return float(player_gaps(game, policy, concept).sum())


def player_gaps(game: KnownGame, policy: PolicyLike, concept: str | Concept = "nash") -> Floats:
    """(K,): each player's best gain from deviating, never below 0."""
    known = _as_known(game, "an exact gap", "certify(game, policy=policy)")
    return known.player_gaps(game, as_concept(concept), policy)


def _as_known(game: KnownGame, task: str, for_sampled: str) -> Known:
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
