"""Upper bounds on a return, by dynamic programming from bounds on single steps."""

import copy
from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.heartbeat import beating
from equiprobe.families.linear_mixture.certificate.ellipsoid import Ellipsoid
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame
from equiprobe.families.markov.gap import Responses


class Trace(NamedTuple):
    """A bound, and per step the bound on each option (S, R, A) and the form of what follows."""

    bound: float
    options: list[Floats]
    onward: list[Floats]


class Return:
    """The most that `sign` times a player's mean return can be made by some responses.

    An *option* is a state, a signal and a choice. Estimates (1 + d,) of the parameters give target
    values, a control variate, which only have to be fixed before an audit.

    Attributes:
        estimate: The value if the estimates are right.
        forms: Per step, (S, R, A, 1 + d): each option's reward plus the next state's target.
        masses: Per step, (S, R, 1): the chance of each signal, which is a factor of its forms.
    """

    def __init__(
        self,
        game: SampledLinearMixtureGame,
        player: int,
        sign: float,
        responses: Sequence[Responses],
        estimates: Sequence[Floats],
    ) -> None:
        self.game, self.responses = game, responses
        self.masses = [each.signals.sum(axis=2, keepdims=True) for each in responses]
        self.forms: list[Floats] = []
        self._shifts = [np.zeros(step.dimension) for step in game.features]
        self._targets = [np.zeros(len(game.states))]
        low, self._high = sorted(sign * game.reward_range[player])
        for h in beating(reversed(range(game.horizon))):
            step = game.features[h]
            table = sign * step.rewards[player] + step.expected(self._targets[0])
            table = table.reshape(len(game.states), game.actions.cell_count, -1)
            self.forms.insert(0, responses[h].forms(table))
            best, left = (self.forms[0] @ estimates[h]).max(axis=2).sum(axis=1), game.horizon - h
            self._targets.insert(0, np.clip(best, left * low, left * self._high))
        self.estimate = float(game.initial @ self._targets[0])

    def shifted(self, shifts: list[Floats]) -> Self:
        """The return plus `shift @ u` for each step. Opposite shifts of two returns cancel."""
        moved = copy.copy(self)
        moved._shifts = list(map(np.add, self._shifts, shifts))
        moved.forms = [
            forms + mass[..., None] * np.r_[0.0, shift]
            for forms, mass, shift in zip(self.forms, self.masses, shifts, strict=True)
        ]
        return moved

    def ceilings(self, sets: Sequence[Ellipsoid]) -> list[Floats]:
        """Per step, (S, R, A): the most that each option's form can be."""
        ceilings = []
        for h, known in enumerate(sets):
            most = self._high + self._targets[h + 1].max() + known.most(self._shifts[h])
            ceilings.append(np.minimum(known.upper(self.forms[h]), self.masses[h] * most))
        return ceilings

    def trace(self, sets: Sequence[Ellipsoid], ceilings: Sequence[Floats] | None = None) -> Trace:
        """The bound that follows from ceilings on the forms; by default those of the sets."""
        ceilings = self.ceilings(sets) if ceilings is None else ceilings
        values, options, onward = self._targets[-1], [], []
        for h in beating(reversed(range(self.game.horizon))):
            step, excess = self.game.features[h], values - self._targets[h + 1]
            onward.append(step.expected(excess))
            later = np.minimum(sets[h].upper(onward[-1]), step.largest(excess))
            options.append(ceilings[h] + self.responses[h].options(later.reshape(len(values), -1)))
            values = options[-1].max(axis=2).sum(axis=1)
        return Trace(float(self.game.initial @ values), options[::-1], onward[::-1])


class Estimand(NamedTuple):
    """A number to bound from above: a sum of terms, each two returns plus a constant.

    With `floored`, a term below 0 counts as 0.
    """

    returns: list[Return]
    constant: float
    floored: bool

    @property
    def estimate(self) -> float:
        """The number if the estimates are right."""
        return float(self.total(np.array([each.estimate for each in self.returns])))

    def total(self, values: Floats) -> Floats:
        """The number, from the values (..., returns)."""
        terms = values[..., ::2] + values[..., 1::2] + self.constant
        total: Floats = (np.maximum(terms, 0.0) if self.floored else terms).sum(axis=-1)
        return total

    def bound(self, sets: Sequence[Ellipsoid]) -> float:
        """The bound from the sets alone, which holds for every policy."""
        return float(self.total(np.array([each.trace(sets).bound for each in self.returns])))
