"""How often a bound is wrong, on linear mixture games made to trip it.

Run it as `python -m benchmarks.linear_mixture_coverage`. It exits with status 1 if a family misses
too often.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

import equiprobe as ep
from benchmarks.coverage import Outcome, compare, report
from benchmarks.linear_mixture import Mixture, mixture_of, random_mixture
from equiprobe.core.concepts import as_concept
from equiprobe.families.markov.gap import markov_values


class Trial(NamedTuple):
    """One run: the game, and the arguments of `learn` or `certify`."""

    mixture: Mixture
    concept: str
    options: dict[str, Any]


def _any_concept(rng):
    return str(rng.choice(["nash", "cce", "ce"]))


def _small(rng, **options):
    return random_mixture(rng, 3, 2, (2, 2), dimension=3, **options)


def _random_policy(rng, mixture, concept):
    size, shape = mixture.truth.rewards.shape[1:3], mixture.truth.actions.shape
    if concept == "nash":
        return [rng.dirichlet(np.ones(count), size) for count in shape]
    return rng.dirichlet(np.ones(np.prod(shape)), size).reshape(*size, *shape)


def zero_sum(rng):
    return Trial(_small(rng, opposed=True), _any_concept(rng), {"epsilon": 0.15})


def one_coin_decides_everything(rng):
    """The next state and the rewards are as correlated as they can be."""
    return Trial(_small(rng, one_coin=True), _any_concept(rng), {"epsilon": 0.15})


def prize_behind_a_rare_state(rng):
    """The second action costs a little, but a rare part of the blend then leads to a prize."""
    usual = np.tile([0.0, 1, 0], (3, 2, 1))
    rare = usual.copy()
    rare[0, 1] = [0, 0, 1]
    payoffs = np.zeros((1, 3, 2, 2))
    payoffs[0, 0, 0], payoffs[0, 2] = 0.01, 1
    chance = rng.uniform(0.01, 0.12)
    kernels = [sparse.csr_array(each.reshape(6, 3)) for each in (usual, rare)]
    mixture = mixture_of(kernels, payoffs, np.tile([1 - chance, chance], (2, 1)), np.eye(3)[0])
    policy = [np.tile([1.0, 0.0], (2, 3, 1))]
    return Trial(mixture, "nash", {"policy": policy, "epsilon": 0.03, "budget": 1000})


def one_unknown_and_one_step(rng):
    """With no choice of state and one direction to bet on, the audit has the least slack."""
    payoffs, chance = np.array([[[[0.3, 0.3], [0.0, 1.0]]]]), rng.uniform(0.38, 0.42)
    kernels = [sparse.csr_array(np.ones((2, 1)))] * 2
    mixture = mixture_of(kernels, payoffs, np.array([[1 - chance, chance]]), np.ones(1))
    policy = [np.array([[[1.0, 0.0]]])]
    return Trial(mixture, "nash", {"policy": policy, "epsilon": 0.1, "budget": 1500})


def policies_on_the_edge(rng):
    """`certify`, with an epsilon just above or just below the policy's true gap."""
    mixture, concept = _small(rng, opposed=bool(rng.integers(2))), _any_concept(rng)
    policy = _random_policy(rng, mixture, concept)
    epsilon = max(ep.gap(mixture.truth, policy, concept) + rng.uniform(-0.08, 0.08), 0.02)
    return Trial(mixture, concept, {"policy": policy, "epsilon": epsilon, "budget": 600})


def budgets_that_cut_the_run(rng):
    options = {"epsilon": 0.005, "budget": int(10 ** rng.uniform(0, 2.8))}
    return Trial(_small(rng), _any_concept(rng), options)


def three_players_in_parallel(rng):
    mixture = random_mixture(rng, 2, 2, (2, 2, 2), dimension=2)
    return Trial(mixture, str(rng.choice(["cce", "ce"])), {"epsilon": 0.2, "max_in_flight": 16})


Family = Callable[[np.random.Generator], Trial]
FAMILIES: dict[str, Family] = {
    family.__name__.replace("_", " "): family
    for family in (
        zero_sum,
        one_coin_decides_everything,
        prize_behind_a_rare_state,
        one_unknown_and_one_step,
        policies_on_the_edge,
        budgets_that_cut_the_run,
        three_players_in_parallel,
    )
}


def run_trial(family: Family, delta: float, seed: int) -> Outcome:
    """Run one trial, and compare everything that its result claims with the truth."""
    mixture, concept, options = family(np.random.default_rng(seed))
    verb = ep.certify if "policy" in options else ep.learn
    result = verb(mixture.game, concept, delta=delta, seed=seed, **options)
    values, gains = markov_values(mixture.truth, result.policy, as_concept(concept))
    listed = {gain[:2]: gains[gain.player] for gain in result.deviation_gains}
    return compare(result, np.maximum(gains, 0.0), values, listed)


def main() -> int:
    return report(FAMILIES, run_trial, runs=200)


if __name__ == "__main__":
    sys.exit(main())
