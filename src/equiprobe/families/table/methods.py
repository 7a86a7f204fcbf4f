"""Methods for games small enough to keep a tally for every profile."""

import math

import numpy as np

from equiprobe.core.concepts import Concept
from equiprobe.core.errors import InputError
from equiprobe.core.policies import PolicyLike
from equiprobe.core.sampled import SampledGame
from equiprobe.engine.engine import Engine
from equiprobe.engine.method import Goal, Method, purpose_of
from equiprobe.engine.run import Run
from equiprobe.families.table.certificate.audit import Gaps
from equiprobe.families.table.certificate.estimand import Estimand
from equiprobe.families.table.exact import ExactTable
from equiprobe.families.table.noisy import NoisyTable
from equiprobe.families.table.searches import GivenPolicy, searches_for

MAX_PAYOFFS = 20_000_000
MAX_PLAYERS = 30
# Planning takes about 250 bytes for each.
MAX_COEFFICIENTS = 10_000_000


def finding_method(game: SampledGame, concept: Concept, goal: Goal) -> Method:
    """The method that finds an equilibrium and certifies it."""
    _check_table_fits(game)
    gaps = Gaps(game, concept)
    searches = searches_for(gaps, goal.epsilon)
    return Engine((ExactTable if game.deterministic else NoisyTable)(gaps, Run(goal), searches))


def judging_method(game: SampledGame, concept: Concept, goal: Goal, policy: PolicyLike) -> Method:
    """The method that bounds a given policy's gap from both sides."""
    _check_table_fits(game)
    gaps, admitted = Gaps(game, concept), concept.admit(policy, game.actions)
    joint = admitted.to_array()
    _check_policy_fits(gaps.estimand(admitted), int(np.count_nonzero(joint)))
    purpose = purpose_of(joint.tobytes())
    searches = [GivenPolicy(gaps, goal.epsilon, admitted)]
    return Engine(
        (ExactTable if game.deterministic else NoisyTable)(gaps, Run(goal, purpose), searches)
    )


def _check_table_fits(game: SampledGame) -> None:
    if len(game.actions) > MAX_PLAYERS:
        raise InputError(
            f"the game's table is too large for memory: it has {len(game.actions)} players, "
            f"and the limit is {MAX_PLAYERS}"
        )
    payoffs = len(game.actions) * game.actions.cell_count
    if payoffs > MAX_PAYOFFS:
        raise InputError(
            f"the game's table is too large for memory: its {len(game.actions)} players have "
            f"about 10^{math.log10(payoffs):.1f} payoffs, and the limit is {MAX_PAYOFFS:,}"
        )


def _check_policy_fits(estimand: Estimand, support: int) -> None:
    players = len(estimand.deviations.shape)
    coefficients = players * (estimand.deviations.arrival_count(support) + 2 * players * support)
    if coefficients > MAX_COEFFICIENTS:
        raise InputError(
            f"the policy is too large for memory: the deviations from its {support:,} profiles "
            f"take {coefficients:,} numbers, and the limit is {MAX_COEFFICIENTS:,}"
        )
