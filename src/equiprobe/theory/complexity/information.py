"""The information ratio and the exploration-by-optimization value (the paper's Appendix F)."""

from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import OptimizeResult, minimize
from scipy.special import logsumexp, softmax

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_distribution
from equiprobe.theory.classes.tables import check_size
from equiprobe.theory.complexity.agents import Agents, by_player, listed_count, require_joint
from equiprobe.theory.complexity.arguments import (
    DEFAULT_SECONDS,
    ConceptLike,
    Deadline,
    Models,
    as_deadline,
    as_positive,
)
from equiprobe.theory.complexity.at_reference import DecVariant
from equiprobe.theory.complexity.exploration import (
    ROUNDING,
    TINY,
    ExplorationProgram,
    Round,
    check_program_size,
)
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.supremum import UpperBounds

# Shares of the largest gain: for one solve, and for each of the many in a search.
ACCURACY, SEARCH_ACCURACY = 1e-8, 1e-6
RESTARTS = 4
ASCENT_STEPS = 15
# The minimum over decisions is smoothed by these shares of the largest gain, in turn.
SMOOTHING = (1e-2, 1e-3, 1e-4)


@dataclass(frozen=True, eq=False)
class InformationRatio:
    """An interval that holds the information ratio.

    Attributes:
        lower: The value at `prior`.
        upper: No prior's value is larger.
        prior: Per player, (deviations, models): the chance of each model and best deviation.
    """

    lower: float
    upper: float
    prior: tuple[Floats, ...] = field(repr=False)


@dataclass(frozen=True, eq=False)
class ExplorationValue:
    """An interval that holds the exploration-by-optimization value.

    At given weights, `explore` and `estimates` attain `upper`. For the supremum over weights
    they are the best at `weights`, the ones that prove `lower`.

    Attributes:
        lower: The value is at least this.
        upper: The value is at most this.
        weights: Per player, the weight of each deviation (q).
        explore: The chance of playing each decision or profile (pi).
        estimates: Per player, (deviations, A1, ..., AK, outcomes): the exponent by which an
            outcome changes each weight (eta g / pi).
    """

    lower: float
    upper: float
    weights: tuple[Floats, ...] = field(repr=False)
    explore: Floats = field(repr=False)
    estimates: tuple[Floats, ...] = field(repr=False)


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
    """At least the information ratio: Lemma F.3's bound, or the gap that takes no samples."""
    bounds = UpperBounds(instance, deadline)
    hull = bounds.upper(DecVariant(gamma=gamma, regret=True, hull=True), deadline)
    return min(bounds.without_samples, len(instance.models.actions) * hull)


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


def information_values(
    laws: Floats, agents: Agents, gamma: float, prior: Floats
) -> tuple[Floats, Floats]:
    """Definition F.2 at one prior (deviations, models), for each decision.

    Returns the values (cells,) and their gradients (deviations, models, cells).
    """
    count = len(agents.start)
    marginal = prior.sum(axis=1)[:, None, None] + TINY
    evidence = np.tensordot(prior, laws, 1) + TINY
    mixture = evidence.sum(axis=0) / count
    affinity = np.sqrt(marginal) * np.sqrt(evidence) * np.sqrt(mixture)
    values = np.tensordot(prior, agents.gains, 2) + 2 * gamma * (affinity.sum(axis=(0, 2)) - count)
    through_laws = affinity / evidence + affinity.sum(axis=0) / mixture / count
    slopes = np.einsum("dso,mso->dms", through_laws, laws)
    slopes += (affinity / marginal).sum(axis=2)[:, None]
    return values, agents.gains + gamma * slopes


def least_informative_prior(
    laws: Floats, agents: Agents, gamma: float, deadline: Deadline
) -> tuple[float, Floats]:
    """The largest value of Definition F.2 that a local search finds, and its prior."""
    models, scale = len(laws), float(np.abs(agents.gains).max()) or 1.0

    def prior_of(logits: Floats) -> tuple[Floats, Floats]:
        table = logits[models:].reshape(-1, models)
        table = table - agents.spread(np.maximum.reduceat(table, agents.start))
        return softmax(logits[:models]), agents.normalised(np.exp(table))

    def loss(logits: Floats, smoothing: float) -> tuple[float, Floats]:
        weights, choices = prior_of(logits)
        values, gradients = information_values(laws, agents, gamma, choices * weights)
        exponents = -values / (scale * smoothing)
        slope = gradients @ softmax(exponents) / scale
        means = agents.totals(choices * slope)
        by_model = means.sum(axis=0)
        by_choice = choices * weights * (slope - agents.spread(means))
        gradient = np.append(weights * (by_model - weights @ by_model), by_choice)
        return smoothing * float(logsumexp(exponents)), -gradient

    def stop_in_time(intermediate_result: OptimizeResult) -> None:
        if deadline.passed:
            raise StopIteration

    rng = np.random.default_rng(0)
    # Each model starts out favouring the deviations that gain most in it.
    favoured = np.append(np.zeros(models), 4 * agents.gains.mean(axis=2) / scale)
    best = _certain_prior(agents)
    for restart in range(RESTARTS):
        logits = favoured + restart * rng.normal(size=len(favoured))
        for smoothing in SMOOTHING:
            logits = minimize(
                loss,
                logits,
                args=(smoothing,),
                jac=True,
                method="L-BFGS-B",
                callback=stop_in_time,
                options={"maxiter": 150},
            ).x
            weights, choices = prior_of(logits)
            value = float(information_values(laws, agents, gamma, choices * weights)[0].min())
            value -= ROUNDING * gamma * len(agents.start)
            best = (value, choices * weights) if value > best[0] else best
            if deadline.passed:
                return best
    return best


def _certain_prior(agents: Agents) -> tuple[float, Floats]:
    """One model and a deviation each that never loses. Nothing is learnt, whatever gamma is."""
    gains, prior = agents.gains[:, 0], np.zeros_like(agents.gains[..., 0])
    worst = np.split(gains.min(axis=1), agents.start[1:])
    picks = [int(start + own.argmax()) for start, own in zip(agents.start, worst, strict=True)]
    prior[picks, 0] = 1
    return float(gains[picks].sum(axis=0).min()), prior


def hardest_weights(
    program: ExplorationProgram, tolerance: float, deadline: Deadline
) -> tuple[Floats, Round]:
    """The weights on deviations with the largest value of Definition F.1 that a search finds."""
    agents, rng = program.agents, np.random.default_rng(0)
    # Weights that are sure of a deviation that never loses have a value of at least 0.
    certain = _certain_prior(agents)[1].sum(axis=1)
    found = certain, program.solve(certain, tolerance, deadline)
    for restart in range(RESTARTS):
        weights = agents.normalised(np.exp(restart * rng.normal(size=len(agents.gains))))
        for _ in range(ASCENT_STEPS):
            solved = program.solve(weights, tolerance, deadline)
            if solved.lower > found[1].lower:
                found = weights, solved
            if deadline.passed:
                return found
            # Weights that agree with the adversary's prior leave the least to be learnt.
            weights = agents.normalised(solved.prior.sum(axis=1))
    return found
