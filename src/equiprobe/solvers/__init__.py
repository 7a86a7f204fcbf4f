"""From a known game to an equilibrium."""

from equiprobe.solvers.nash import nash_equilibrium
from equiprobe.solvers.pure import pure_gaps
from equiprobe.solvers.scaling import payoff_ranges
from equiprobe.solvers.selection import Objective, find_equilibrium, list_equilibria

__all__ = [
    "Objective",
    "find_equilibrium",
    "list_equilibria",
    "nash_equilibrium",
    "payoff_ranges",
    "pure_gaps",
]
