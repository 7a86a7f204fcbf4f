"""What the measures of complexity return."""

from dataclasses import dataclass, field

from equiprobe.core.arrays import Floats
from equiprobe.core.policies import Policy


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


@dataclass(frozen=True, eq=False)
class RiskBounds:
    """What the paper's theorems say of the gap after some numbers of samples.

    Attributes:
        samples: The numbers of samples (T). The other arrays have an entry for each.
        radius: The radius at which Theorem 3.1 takes the DEC.
        upper: E2D+ has at most this risk, with probability 1 - delta (Theorem 3.1).
        expected_upper: Its expected risk is at most this (Corollary 3.1).
        maexo_upper: MAExO has at most this gap, with probability 1 - delta (Theorem 5.1);
            None for a concept that MAExO does not serve.
        lower_order: The order of the least expected risk of any algorithm (Theorem 3.2 and
            Corollary 3.2). The theorem hides a constant, so this is not a certified number.
        floor: Among some models that no sample tells apart, every policy has at least this gap.
    """

    samples: Floats
    radius: Floats = field(repr=False)
    upper: Floats
    expected_upper: Floats = field(repr=False)
    maexo_upper: Floats | None = field(repr=False)
    lower_order: Floats = field(repr=False)
    floor: float
