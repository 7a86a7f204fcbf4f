"""Searches for the priors and weights at which information is worth least (Appendix F)."""

import numpy as np
from scipy.optimize import OptimizeResult, minimize
from scipy.special import logsumexp, softmax

from equiprobe.core.arrays import Floats
from equiprobe.theory.complexity.agents import Agents
from equiprobe.theory.complexity.deadline import Deadline
from equiprobe.theory.complexity.exploration import ROUNDING, TINY, ExplorationProgram, Round

RESTARTS = 4
ASCENT_STEPS = 15
# The minimum over decisions is smoothed by these shares of the largest gain, in turn.
SMOOTHING = (1e-2, 1e-3, 1e-4)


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
