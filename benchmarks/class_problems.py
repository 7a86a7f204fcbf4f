"""Problems with known structure, each with the exact gap of any policy."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

import equiprobe as ep


class Case(NamedTuple):
    """Something for `learn`, and the true mean rewards (K, A1, ..., AK)."""

    sampled: Any
    payoffs: np.ndarray
    concept: str = "nash"

    def gap(self, result: ep.Result) -> float:
        """The true gap of the result's policy."""
        return ep.gap(ep.NormalFormGame(self.payoffs), result.policy, self.concept)


def class_case(make: Callable[..., Any], seed: int, concept: str = "nash", **options: Any) -> Case:
    """A class from the catalog, whose true model is drawn uniformly."""
    truth = int(np.random.default_rng(seed).integers(len(make(**options).models)))
    sampled = make(truth=truth, **options)
    return Case(sampled, sampled.models.payoffs[truth], concept)


def pricing_case(seed: int, prices: int) -> Case:
    """Dynamic pricing, with a demand drawn uniformly from all distributions."""
    demand = np.random.default_rng(seed).dirichlet(np.ones(prices))
    sampled = ep.catalog.dynamic_pricing(demand)
    return Case(sampled, -(sampled.game.loss @ demand)[None])
