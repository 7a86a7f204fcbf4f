"""The verbs for a game whose payoffs are known."""

from typing import get_args

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.concepts import Concept, as_concept, exact_player_gaps, exact_values
from equiprobe.errors import InputError, NoEquilibriumError
from equiprobe.games import NormalFormGame, Policy, PolicyLike, SampledGame
from equiprobe.results import Solution
from equiprobe.solvers import Objective, find_equilibrium, list_equilibria, payoff_ranges

# The most gap that a solution may have, as a share of the payoff range.
ACCEPTED_GAP = 1e-7


def solve(
    game: NormalFormGame, concept: str | Concept = "nash", *, objective: Objective | None = None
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
    _check_known(game, "solve", "learn(game)")
    chosen = as_concept(concept)
    if objective not in (None, *get_args(Objective)):
        raise InputError(f'objective must be "welfare", "entropy" or None, not {objective!r}')
    return _verified(game, find_equilibrium(game, chosen, objective), chosen)


def equilibria(game: NormalFormGame, concept: str | Concept = "nash") -> list[Solution]:
    """Every pure equilibrium ("pure-nash"), or every extreme one of a small two-player game.

    Where payoffs tie, Nash equilibria can form continuous sets, and the extreme ones are the
    corners of those sets. Otherwise they are all the equilibria.
    """
    _check_known(game, "equilibria", "learn(game)")
    chosen = as_concept(concept)
    return [_verified(game, policy, chosen) for policy in list_equilibria(game, chosen)]


def gap(game: NormalFormGame, policy: PolicyLike, concept: str | Concept = "nash") -> float:
    """The players' best gains from deviating, added up: 0 exactly at an equilibrium.

    The policy is a `Policy`, a joint table, one mixture per player, or `{profile: probability}`.
    """
    return float(player_gaps(game, policy, concept).sum())


def player_gaps(
    game: NormalFormGame, policy: PolicyLike, concept: str | Concept = "nash"
) -> Floats:
    """(K,): each player's best gain from deviating, never below 0."""
    _check_known(game, "an exact gap", "certify(game, policy=policy)")
    chosen = as_concept(concept)
    return exact_player_gaps(game, chosen.admit(policy, game.actions), chosen)


def _check_known(game: object, task: str, for_sampled: str) -> None:
    if isinstance(game, SampledGame):
        raise InputError(f"{task} needs known payoffs; for a SampledGame, call {for_sampled}")
    if not isinstance(game, NormalFormGame):
        raise InputError(
            f"{task} needs a NormalFormGame, not {type(game).__name__}; call "
            f"NormalFormGame(payoffs) on an array of shape (K, A1, ..., AK), or "
            f"NormalFormGame([A, -A]) on a zero-sum matrix"
        )


def _verified(game: NormalFormGame, policy: Policy, concept: Concept) -> Solution:
    """The policy with its figures, recomputed from the user's own payoffs."""
    gaps, allowed = (
        exact_player_gaps(game, policy, concept),
        ACCEPTED_GAP * payoff_ranges(game.payoffs),
    )
    if not (np.all(gaps <= allowed) and gaps.sum() <= allowed.max()):
        raise NoEquilibriumError(
            f"rounding defeated the search: the players still gain {gaps.tolist()} by deviating. "
            f"If a few payoffs dwarf the rest, bring them closer"
        )
    return Solution(concept.name, policy, float(gaps.sum()), gaps, exact_values(game, policy))
