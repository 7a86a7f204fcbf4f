"""Two classes that values and pairwise divergences cannot tell apart (Theorems 3.3 and 3.4)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.catalog.instances.hints import MAX_SAMPLES, Hints
from equiprobe.catalog.parts import count_within, within
from equiprobe.core.errors import InputError
from equiprobe.core.validation import as_number
from equiprobe.theory.complexity.divergences import divergence
from equiprobe.theory.complexity.reductions.embedding import ZeroSumEmbedding

Kind = str | Callable[[Floats], ArrayLike]
# Where Definition 3.1 is checked. The square of the last ratio is still a finite number.
RATIOS = np.geomspace(1, 1e150, 30_001)
# A function that leaps to infinity from below this has not merely overflowed.
NEAR_OVERFLOW = 1e100
DEFAULT_ALPHAS = (0.0, 0.5, 1.0, 1.5)


@dataclass(frozen=True)
class Twins:
    """Model i of each class has the same values, and each pair the same divergence.

    Attributes:
        easy: The class in which a hint is almost never bad.
        hard: The class in which the bad decision is named half as often as any other.
        alpha: The power used in Definition 3.1.
        easy_bound: The easy class's minimax risk is at most this, from T samples on.
        hard_bound: The hard class's is at least this, up to `last_samples`.
        last_samples: The end of the theorem's range. It is below T unless T is very large.
    """

    easy: Hints
    hard: Hints
    alpha: float
    easy_bound: float
    hard_bound: float
    last_samples: float

    def to_games(self, secrets: int) -> tuple[ZeroSumEmbedding, ZeroSumEmbedding]:
        """Theorem 3.4: the easy and the hard class as zero-sum games."""
        easy, hard = self.easy.to_class(), self.hard.to_class()
        return ZeroSumEmbedding(easy, secrets), ZeroSumEmbedding(hard, secrets)


def divergence_bound(kind: Kind, alpha: float) -> float:
    """Definition 3.1: the least beta with f(1/x) + f(x)/x <= beta * x**alpha for all x >= 1.

    It is taken over a fine grid up to 1e150, or to where f overflows. It is infinite if the
    quotient still rises there.

    Args:
        kind: A name or a function f, as for `ep.dec.divergence`.
        alpha: Between 0 and 100.
    """
    power = within(alpha, "alpha", 0, 100)
    growth = _growth(kind, 1 / RATIOS)
    growth = growth[np.logical_and.accumulate(np.isfinite(growth))]
    if len(growth) < len(RATIOS) and (len(growth) < 10 or growth[-1] < NEAR_OVERFLOW):
        return math.inf
    # In two halves, since the whole power could underflow where the quotient does not.
    half = RATIOS[: len(growth)] ** (-power / 2)
    quotients = growth * half * half
    is_rising = quotients[-1] > (1 + 1e-9) * quotients[: -len(growth) // 10].max()
    return math.inf if is_rising else float(quotients.max())


def twins(
    samples: int,
    kind: Kind = "hellinger",
    *,
    slack: float = 0.1,
    scale: float = 1.0,
    alpha: float | None = None,
) -> Twins:
    """Theorem 3.3's two classes, with the chances of equation (34).

    Args:
        samples: The number of samples that they are built for (T).
        kind: A name or a function f, as for `ep.dec.divergence`.
        slack: Above 0 and below 1 (the theorem's epsilon).
        scale: At least 1 and below `samples` (C_prob). There are sqrt(samples / scale) models.
        alpha: A power for which Definition 3.1 holds. By default the first of 0, 0.5, 1 and 1.5.
    """
    samples = count_within(samples, "samples", 2, MAX_SAMPLES)
    if not 0 < as_number(slack, "slack") < 1:
        raise InputError(f"slack must be above 0 and below 1, not {slack:g}")
    count = math.ceil(math.sqrt(samples / within(scale, "scale", 1, samples - 1)))
    alpha, beta = _bounded(kind, alpha)
    share = count ** (-slack / alpha) if alpha else 0.0
    # The largest ratio stands for the limit, where a function f cannot be called.
    at_share, at_half = _growth(kind, np.array([max(share, 1 / RATIOS[-1]), 0.5])).tolist()
    if not at_half > 0:
        raise InputError("the divergence must be positive between different laws")
    easy = math.log(samples) / ((count - 1) * samples)
    hard = easy * at_share / at_half
    if max(easy, hard) * count > 1:
        raise InputError(
            f"with {samples} samples a hint would have the chance {max(easy, hard):.3g}, but it "
            f"must be between 0 and 1/{count}; samples / ln(samples) must be at least "
            f"{max(easy, hard) * count * samples / math.log(samples):.3g}"
        )
    spread, constant = scale / samples, 2 * max(1, beta / at_half)
    return Twins(
        easy=Hints(count, easy, easy * share),
        hard=Hints(count, hard, hard / 2),
        alpha=alpha,
        easy_bound=1 / samples + (2 * spread ** (0.5 + slack / (2 * alpha)) if alpha else 0),
        hard_bound=2 ** (-2 - 2 / slack) * math.sqrt(spread),
        last_samples=samples ** (1.5 - 2 * slack)
        / (constant * scale ** (0.5 + slack) * math.log(samples)),
    )


def _bounded(kind: Kind, alpha: float | None) -> tuple[float, float]:
    powers = DEFAULT_ALPHAS if alpha is None else (alpha,)
    for power in powers:
        if (beta := divergence_bound(kind, power)) < math.inf:
            return float(power), beta
    raise InputError(
        f"Definition 3.1's quotient still rises at the end of the grid with alpha={powers[-1]:g}; "
        f"alpha must be larger, and at most 100"
    )


def _growth(kind: Kind, shares: Floats) -> Floats:
    """f(1/x) + f(x)/x at x = 1 / share, as a divergence between two mirrored coins."""
    coins = np.column_stack([np.ones_like(shares), shares]) / (1 + shares[:, None])
    return divergence(coins, coins[:, ::-1], kind) * (1 + shares)
