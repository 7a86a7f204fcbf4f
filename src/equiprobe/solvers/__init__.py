"""From a known game to an equilibrium."""

from equiprobe.solvers.nash import nash_equilibrium
from equiprobe.solvers.pure import pure_gaps

__all__ = ["nash_equilibrium", "pure_gaps"]
