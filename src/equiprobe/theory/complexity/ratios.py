"""The information ratio and the exploration-by-optimization value, as users call them."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.core.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_distribution
from equiprobe.theory.classes.tables import check_size
from equiprobe.theory.complexity.agents import Agents, by_player, listed_count, require_joint
from equiprobe.theory.complexity.answers import ExplorationValue, InformationRatio
from equiprobe.theory.complexity.any_reference import AnyReference
from equiprobe.theory.complexity.arguments import (
    DEFAULT_SECONDS,
    ConceptLike,
    Models,
    as_deadline,
    as_positive,
)
from equiprobe.theory.complexity.deadline import Deadline
from equiprobe.theory.complexity.exploration import ExplorationProgram, check_program_size
from equiprobe.theory.complexity.information import hardest_weights, least_informative_prior
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.question import Question

# Shares of the largest gain: for one solve, and for each of the many in a search.
ACCURACY, SEARCH_ACCURACY = 1e-8, 1e-6


def information_ratio(
    models: Models,
    gamma: float,
    concept: ConceptLike = None,
    *,
    time_limit: float | None = DEFAULT_SECONDS,
) -> InformationRatio:
    """Definition F.2: under the worst prior, the gap less `gamma` times what a sample reveals.

    A `GameClass` needs a concept whose policies may be correlated.
    """
    deadline, gamma = as_deadline(time_limit), as_positive(gamma, "gamma")
    instance = Instance(models, concept)
    require_joint(instance, "the information ratio")
    agents = by_player(instance)
    check_size((len(agents.gains), *instance.laws.shape[1:]), "the table of posteriors")
    upper = _ceiling(instance, gamma, deadline)
    lower, prior = least_informative_prior(instance.laws, agents, gamma, deadline)
    return InformationRatio(min(lower, upper), upper, _per_player(prior, agents))


def exploration_by_optimization(
    models: Models,
    eta: float,
    weights: Iterable[ArrayLike] | None = None,
    concept: ConceptLike = None,
    *,
    time_limit: float | None = DEFAULT_SECONDS,
) -> ExplorationValue:
    """Definition F.1: the value of the program that MAExO solves in each round.

    Args:
        models: A `ModelClass` or a `GameClass`.
        eta: The learning rate.
        weights: Per player, a distribution over their deviations. By default the supremum.
        concept: For a `GameClass`, one whose policies may be correlated.
        time_limit: Seconds, after which the interval is returned as it stands; or None.
    """
    deadline, eta = as_deadline(time_limit), as_positive(eta, "eta")
    instance = Instance(models, concept)
    require_joint(instance, "exploration by optimization")
    check_program_size(instance.laws, listed_count(instance, instance.deviations.slot_player))
    agents = by_player(instance)
    program, scale = ExplorationProgram(instance.laws, agents, eta), instance.table.scale
    if weights is None:
        upper = _ceiling(instance, 1 / (8 * eta), deadline)
        flat, solved = hardest_weights(program, SEARCH_ACCURACY * scale, deadline)
    else:
        flat = _as_weights(weights, agents)
        solved = program.solve(flat, ACCURACY * scale, deadline)
        upper = solved.achieved
    shape = instance.models.actions.shape
    return ExplorationValue(
        lower=min(solved.lower, upper),
        upper=upper,
        weights=_per_player(flat, agents),
        explore=solved.policy.reshape(shape),
        estimates=_per_player(solved.estimates.reshape(len(flat), *shape, -1), agents),
    )


def _ceiling(instance: Instance, gamma: float, deadline: Deadline) -> float:
    """At least the information ratio: Lemma F.3's bound, or that of playing blind."""
    bounds = AnyReference(instance, deadline)
    hull = bounds.upper(Question(gamma=gamma, regret=True, hull=True), deadline)
    return min(bounds.blind, len(instance.models.actions) * hull)


def _per_player(values: Floats, agents: Agents) -> tuple[Floats, ...]:
    return tuple(np.split(values, agents.start[1:]))


def _as_weights(weights: Iterable[ArrayLike], agents: Agents) -> Floats:
    listed = list(weights) if isinstance(weights, Iterable) else []
    if len(listed) != len(agents.start):
        raise InputError(
            f"weights needs one distribution for each of {len(agents.start)} players, "
            f"over {agents.counts.tolist()} deviations"
        )
    read = [as_distribution(own, f"player {k}'s weights") for k, own in enumerate(listed)]
    for player, (own, count) in enumerate(zip(read, agents.counts, strict=True)):
        if own.shape != (count,):
            raise InputError(f"player {player} has {count} deviations, but {own.size} weights")
    return np.concatenate(read)
