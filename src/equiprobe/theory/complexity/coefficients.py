"""The Decision-Estimation Coefficients, as users call them."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.policies import Policy
from equiprobe.core.validation import as_number
from equiprobe.theory.classes.game import as_class
from equiprobe.theory.classes.kinds import ModelClass
from equiprobe.theory.complexity.arguments import (
    DEFAULT_SECONDS,
    ConceptLike,
    Models,
    as_deadline,
    as_positive,
)
from equiprobe.theory.complexity.at_reference import DecVariant, as_reference
from equiprobe.theory.complexity.hull import dec_at
from equiprobe.theory.complexity.instance import Instance
from equiprobe.theory.complexity.minimax_policies import as_policy_of
from equiprobe.theory.complexity.supremum import UpperBounds, supremum


@dataclass(frozen=True, eq=False)
class Dec:
    """An interval that holds a Decision-Estimation Coefficient, in the units of the gap.

    At a given reference, `explore` and `lottery` attain `upper`. For the supremum over
    references they are the best at `reference`, the one that proves `lower`.

    Attributes:
        lower: The DEC is at least this.
        upper: The DEC is at most this.
        explore: The chance of sampling each decision or profile (q).
        exploit: The chance of finally playing each decision or profile (the mean of p).
        lottery: p itself, as (chance, policy) pairs. Where policies may be correlated it has one.
        hardest: (models,), weights on the models that keep the DEC from being smaller.
        reference: (models,), the reference's weights; None if it was given as a law.
    """

    lower: float
    upper: float
    explore: Floats = field(repr=False)
    exploit: Floats = field(repr=False)
    lottery: tuple[tuple[float, Policy], ...] = field(repr=False)
    hardest: Floats = field(repr=False)
    reference: Floats | None = field(repr=False)


def constrained(
    models: Models,
    radius: float,
    reference: ArrayLike | None = None,
    concept: ConceptLike = None,
    *,
    regret: bool = False,
    hull: bool = False,
    time_limit: float | None = DEFAULT_SECONDS,
) -> Dec:
    """The constrained DEC, equations (2) and (7): the gap left among models that look alike.

    Choose where to sample and what to play, so as to minimise the largest gap among the models
    within `radius` of the reference. If none is that near, the value is 0.

    Args:
        models: A `ModelClass` or a `GameClass`.
        radius: A model is near if its mean squared Hellinger distance is at most `radius**2`.
        reference: One weight per model, or a law shaped like one model's observations. By default
            the supremum over all weights, as in equations (4) and (8).
        concept: For a `GameClass`; Nash by default.
        regret: Sample what is played, in place of the PAC form.
        hull: Take every mixture of the models for a model.
        time_limit: Seconds, after which the interval is returned as it stands; or None.
    """
    variant = DecVariant(radius=as_positive(radius, "radius"), regret=bool(regret), hull=bool(hull))
    return _bound(models, concept, variant, reference, time_limit)


def offset(
    models: Models,
    gamma: float,
    reference: ArrayLike | None = None,
    regret: bool = False,
    concept: ConceptLike = None,
    *,
    distributional: bool = False,
    hull: bool = False,
    time_limit: float | None = DEFAULT_SECONDS,
) -> Dec:
    """The offset DEC: the largest gap less `gamma` times the distance. It can be negative.

    With `regret` this is equation (18). With `distributional`, a model's distance is its mean
    distance from a model drawn with the reference's weights, not its distance from their mixture.
    The other arguments are those of `constrained`.
    """
    variant = DecVariant(
        gamma=as_positive(gamma, "gamma"),
        regret=bool(regret),
        distributional=bool(distributional),
        hull=bool(hull),
    )
    return _bound(models, concept, variant, reference, time_limit)


def localised(
    models: Models, alpha: float, reference: ArrayLike, *, uniform: bool = False
) -> ModelClass:
    """The models whose best value exceeds the reference's by at most `alpha` (Section 3.2.2).

    With `uniform`, those in which every decision loses within `alpha` of what it loses under the
    reference. The reference is one weight per model; pass `models.mixture(reference)` as the
    reference of the smaller class.
    """
    models = as_class(models)
    if not isinstance(models, ModelClass):
        raise InputError("only a ModelClass can be localised: a game has no one best value")
    values = np.vstack([models.values, models.as_weights(reference) @ models.values])
    best = values.max(axis=1, keepdims=True)
    measure = best - values if uniform else best
    excess = measure[:-1] - measure[-1]
    excess = (np.abs(excess) if uniform else excess).max(axis=1)
    members = np.flatnonzero(excess <= as_number(alpha, "alpha") + 1e-12 * np.abs(values).max())
    if not len(members):
        raise InputError(f"no model is left at alpha={alpha:g}; the nearest needs {excess.min():g}")
    return models.subset(members)


def _bound(
    models: Models,
    concept: ConceptLike,
    variant: DecVariant,
    reference: ArrayLike | None,
    time_limit: float | None,
) -> Dec:
    deadline = as_deadline(time_limit)
    instance = Instance(models, concept)
    weights: Floats | None
    if reference is None:
        found = supremum(instance, variant, UpperBounds(instance, deadline), deadline)
        saddle, weights = found.saddle._replace(lower=found.lower, upper=found.upper), found.weights
    else:
        read = as_reference(instance, reference, variant.distributional)
        saddle, weights = dec_at(instance, variant, read, deadline), read.weights
    assert saddle.policies is not None
    shape = instance.models.actions.shape
    return Dec(
        lower=saddle.lower,
        upper=saddle.upper,
        explore=saddle.explore.reshape(shape),
        exploit=(saddle.exploit @ saddle.policies).reshape(shape),
        lottery=tuple(
            (float(chance), as_policy_of(instance, joint))
            for chance, joint in zip(saddle.exploit, saddle.policies, strict=True)
        ),
        hardest=saddle.weights,
        reference=weights,
    )
