"""How hard a class of models is to learn in: the Decision-Estimation Coefficient and its kin."""

from equiprobe.complexity.answers import Dec, ExplorationValue, InformationRatio, RiskBounds
from equiprobe.complexity.coefficients import constrained, localised, offset
from equiprobe.complexity.divergences import density_ratio, divergence
from equiprobe.complexity.ratios import exploration_by_optimization, information_ratio
from equiprobe.complexity.risk import risk_bounds

__all__ = [
    "Dec",
    "ExplorationValue",
    "InformationRatio",
    "RiskBounds",
    "constrained",
    "density_ratio",
    "divergence",
    "exploration_by_optimization",
    "information_ratio",
    "localised",
    "offset",
    "risk_bounds",
]
