"""The gap of a policy as a sum of returns: from above, from below, and player by player."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from equiprobe.arrays import Floats
from equiprobe.core.heartbeat import beating
from equiprobe.families.linear_mixture.certificate.ellipsoid import Ellipsoid
from equiprobe.families.linear_mixture.certificate.returns import Estimand, Return
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame
from equiprobe.families.markov.gap import Deviation, Responses


class Candidate(NamedTuple):
    """A policy: per step, (S, profiles)."""

    tables: list[Floats]
    independent: bool


class Gaps:
    """The estimands of one policy. The last three arguments only make their bounds tight.

    Args:
        estimates: Per step, (1 + d,): 1 and then an estimate of the parameter.
        transitions: Per step, (cells, S), likewise estimated.
        tolerance: Options that differ in value by about this much count as tied.
    """

    def __init__(
        self,
        game: SampledLinearMixtureGame,
        policy: Candidate,
        deviation: Deviation,
        estimates: Sequence[Floats],
        transitions: Sequence[sparse.csr_array],
        tolerance: float,
    ) -> None:
        self.game, self.policy, self._players = game, policy, range(len(game.players))
        self._deviation = deviation.against(policy.independent)
        self._estimates, self._transitions, self._tolerance = estimates, transitions, tolerance

    def value(self, player: int, sign: float, tables: Sequence[Floats] | None = None) -> Return:
        """Plus or minus a player's mean return, under the policy or under other tables."""
        following = list(map(Responses.following, tables or self.policy.tables))
        return Return(self.game, player, sign, following, self._estimates)

    @cached_property
    def best_responses(self) -> list[Return]:
        """Each player's return from the best deviation."""
        game, returns = self.game, []
        for player in self._players:
            responses = [
                Responses.deviating(table, game.all_legal, player, self._deviation)
                for table in self.policy.tables
            ]
            returns.append(Return(game, player, 1.0, responses, self._estimates))
        return returns

    @cached_property
    def gains(self) -> list[list[Return]]:
        """Per player, two returns whose sum is the best gain from deviating."""
        return [self._paired(self.best_responses[k], self.value(k, -1.0)) for k in self._players]

    @cached_property
    def losses(self) -> list[list[Return]]:
        """Per player, two returns whose sum is minus the gain of the model's best deviation."""
        return [self._paired(self._minus_deviation(k), self.value(k, 1.0)) for k in self._players]

    @cached_property
    def gap(self) -> Estimand:
        """The gap."""
        if self._values_cancel:
            return Estimand(self._paired(*self.best_responses), -self._total, floored=True)
        return Estimand([each for pair in self.gains for each in pair], 0.0, floored=True)

    @cached_property
    def minus_gap(self) -> Estimand:
        """A number that is at least minus the gap."""
        if self._values_cancel:
            pair = self._paired(*map(self._minus_deviation, self._players))
            return Estimand(pair, self._total, floored=False)
        tempted = [
            pair for pair in self.losses if pair[0].estimate + pair[1].estimate < 0
        ] or self.losses
        return Estimand([each for pair in tempted for each in pair], 0.0, floored=False)

    def intervals(self, sets: Sequence[Ellipsoid]) -> tuple[Floats, Floats]:
        """Estimates (2, K) and intervals (2, K, 2) of each player's value, and best gain."""
        values = [[self.value(k, sign) for sign in (-1.0, 1.0)] for k in self._players]
        ends, gains, losses = (
            np.array([[each.trace(sets).bound for each in pair] for pair in pairs])
            for pairs in (values, self.gains, self.losses)
        )
        limits = self.game.return_limits
        gains = np.column_stack([-losses.sum(axis=1), gains.sum(axis=1)])
        gains = np.clip(gains, -np.diff(limits), np.diff(limits))
        estimates = [
            [value.estimate for _, value in values],
            [first.estimate + second.estimate for first, second in self.gains],
        ]
        return np.array(estimates), np.array(
            [np.clip(ends * [-1, 1], *limits.T[:, :, None]), gains]
        )

    def flow(self, of: Return, options: Sequence[Floats]) -> Iterator[tuple[Floats, Floats]]:
        """Per step, the weights of the options (S, R, A) and cells, if the best ones are taken."""
        reach = self.game.initial
        for h, values in enumerate(beating(options)):
            shortfalls = (values.max(axis=2, keepdims=True) - values) / (of.masses[h] + 1e-100)
            choices = np.exp(-shortfalls / self._tolerance)
            choices /= choices.sum(axis=2, keepdims=True)
            cells = (reach[:, None] * of.responses[h].played(choices)).ravel()
            yield reach[:, None, None] * choices, cells
            reach = cells @ self._transitions[h]

    @property
    def _values_cancel(self) -> bool:
        """Whether the two players' values add up to a known total, and so need no bound."""
        return self.game.stage.opposed and self.policy.independent

    @property
    def _total(self) -> float:
        return self.game.horizon * (self.game.constant_sum or 0.0)

    def _estimated(self, of: Return) -> list[Floats]:
        return list(map(np.matmul, of.forms, self._estimates))

    def _minus_deviation(self, player: int) -> Return:
        best = self.best_responses[player]
        tables = [
            responses.played(np.eye(values.shape[2])[values.argmax(axis=2)])
            for responses, values in zip(best.responses, self._estimated(best), strict=True)
        ]
        return self.value(player, -1.0, tables)

    def _paired(self, first: Return, second: Return) -> list[Return]:
        """The same sum, with what the two returns have in common taken out of both."""
        one, other = (
            [
                np.tensordot(weights, forms, 3)[1:]
                for (weights, _), forms in zip(
                    self.flow(each, self._estimated(each)), each.forms, strict=True
                )
            ]
            for each in (first, second)
        )
        shifts = [(own - others) / 2 for own, others in zip(one, other, strict=True)]
        return [first.shifted([-shift for shift in shifts]), second.shifted(shifts)]
