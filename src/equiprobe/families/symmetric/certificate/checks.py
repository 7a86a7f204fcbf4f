"""What the bounds for a role-symmetric game assume, and the test of each payoff against that."""

from typing import Any

import numpy as np

from equiprobe.arrays import Floats, Ints
from equiprobe.core.errors import AssumptionError, InputError
from equiprobe.core.validation import with_rounding
from equiprobe.families.symmetric.game import SampledSymmetricGame, payoffs_at


def role_assumptions(game: SampledSymmetricGame) -> tuple[str, ...]:
    """What the bounds rest on, in plain words."""
    ranges = zip(game.roles.names, game.reward_range, strict=True)
    return (
        "Calls are independent, and a profile's payoffs keep one distribution throughout.",
        "Mean payoffs depend on how many players of each role use each strategy, not on which.",
        *(
            f"Every payoff of role {name} lies between {low:.15g} and {high:.15g}."
            for name, (low, high) in ranges
        ),
    )


class PayoffReader:
    """Turns what a simulator returned into payoffs, or says what is wrong with it."""

    def __init__(self, game: SampledSymmetricGame) -> None:
        self._roles = game.roles
        self._limits = game.reward_range[game.roles.owner]
        self._low, high = self._limits.T
        self._widths = high - self._low
        self._least, self._most = with_rounding(self._limits).T

    def read(self, counts: Ints, returned: Any, batched: bool) -> Floats:
        """Payoffs (n, S) at these profiles, 0 where nobody plays: one call, unless `batched`."""
        payoffs = payoffs_at(self._roles, counts if batched else counts[0], returned)
        payoffs, unplayed = payoffs.reshape(counts.shape), counts == 0
        allowed = unplayed | (self._least <= payoffs) & (payoffs <= self._most)
        if not allowed.all():
            row, strategy = np.argwhere(~allowed)[0]
            raise self._fault(counts[row], strategy, float(payoffs[row, strategy]))
        payoffs[unplayed] = 0
        return payoffs

    def scaled(self, counts: Ints, payoffs: Floats) -> Floats:
        """Payoffs that were read, with each role's range as [0, 1]."""
        return np.where(counts > 0, (payoffs - self._low) / self._widths, 0.0).clip(0, 1)

    def _fault(self, counts: Ints, strategy: int, payoff: float) -> InputError:
        roles, (low, high) = self._roles, self._limits[strategy]
        fault = f"at profile {roles.describe(counts)} the payoff of {roles.labels[strategy]} is"
        if np.isnan(payoff):
            return InputError(f"{fault} nan (NaN, not a number)")
        return AssumptionError(
            f"{fault} {payoff}, outside reward_range ({low:.15g}, {high:.15g}); widen the range"
        )
