"""How hard a class of models is to learn in: the Decision-Estimation Coefficient and its kin."""

from equiprobe.theory.complexity.coefficients import Dec, constrained, localised, offset
from equiprobe.theory.complexity.divergences import density_ratio, divergence
from equiprobe.theory.complexity.information import (
    ExplorationValue,
    InformationRatio,
    exploration_by_optimization,
    information_ratio,
)
from equiprobe.theory.complexity.risk import RiskBounds, risk_bounds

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
