"""Methods for games small enough to keep a tally for every profile."""

import hashlib
import math

from equiprobe.concepts import Concept
from equiprobe.errors import InputError
from equiprobe.games import PolicyLike, SampledGame
from equiprobe.learners.method import Goal, Method
from equiprobe.learners.table.claims import Gaps
from equiprobe.learners.table.exact import ExactMethod
from equiprobe.learners.table.finder import Finder
from equiprobe.learners.table.judge import Judge
from equiprobe.learners.table.searches import GivenPolicy, searches_for

MAX_PAYOFFS = 20_000_000
LEARNING = 0


def finding_method(game: SampledGame, concept: Concept, goal: Goal) -> Method:
    """The method that finds an equilibrium and certifies it."""
    _check_table_fits(game)
    gaps = Gaps(game, concept)
    searches = searches_for(gaps, goal.epsilon)
    return (ExactMethod if game.deterministic else Finder)(gaps, goal, LEARNING, searches)


def judging_method(game: SampledGame, concept: Concept, goal: Goal, policy: PolicyLike) -> Method:
    """The method that bounds a given policy's gap from both sides."""
    _check_table_fits(game)
    gaps, admitted = Gaps(game, concept), concept.admit(policy, game.actions)
    # The samples that chose a policy must never audit it, even under the same seed.
    purpose = 1 + int.from_bytes(hashlib.sha256(admitted.to_array().tobytes()).digest()[:16])
    searches = [GivenPolicy(gaps, goal.epsilon, admitted)]
    return (ExactMethod if game.deterministic else Judge)(gaps, goal, purpose, searches)


def _check_table_fits(game: SampledGame) -> None:
    payoffs = len(game.actions) * game.actions.cell_count
    if payoffs > MAX_PAYOFFS:
        raise InputError(
            f"the game's table is too large for memory: its {len(game.actions)} players have "
            f"about 10^{math.log10(payoffs):.1f} payoffs, and the limit is {MAX_PAYOFFS:,}"
        )
