"""A policy under a model: the returns that make up its gap."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.heartbeat import beating
from equiprobe.families.linear_mixture.certificate.returns import Return, Statement
from equiprobe.families.linear_mixture.model import Candidate, Model
from equiprobe.families.markov.gap import Deviation, Responses


class Case:
    """States the gap of a policy, from above and from below.

    Args:
        tolerance: Options that differ in value by about this much count as tied.
    """

    def __init__(
        self, policy: Candidate, model: Model, deviation: Deviation, tolerance: float
    ) -> None:
        self.policy, self.model, self.game = policy, model, model.game
        self._deviation, self._tolerance = deviation.against(policy.independent), tolerance
        self._players = range(len(self.game.players))

    def value(self, player: int, sign: float, tables: Sequence[Floats] | None = None) -> Return:
        """Plus or minus a player's mean return, under the policy or under other tables."""
        following = list(map(Responses.following, tables or self.policy.tables))
        return Return(self.game, player, sign, following, self.model.guesses)

    @cached_property
    def best_responses(self) -> list[Return]:
        """Each player's return from the best deviation."""
        game, returns = self.game, []
        for player in self._players:
            responses = [
                Responses.deviating(table, game.all_legal, player, self._deviation)
                for table in self.policy.tables
            ]
            returns.append(Return(game, player, 1.0, responses, self.model.guesses))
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
    def gap(self) -> Statement:
        """The gap."""
        if self._values_cancel:
            return Statement(self._paired(*self.best_responses), -self._total, floored=True)
        return Statement([each for pair in self.gains for each in pair], 0.0, floored=True)

    @cached_property
    def minus_gap(self) -> Statement:
        """A number that is at least minus the gap."""
        if self._values_cancel:
            pair = self._paired(*map(self._minus_deviation, self._players))
            return Statement(pair, self._total, floored=False)
        tempted = [pair for pair in self.losses if pair[0].guess + pair[1].guess < 0]
        return Statement([each for pair in tempted for each in pair], 0.0, floored=False)

    def flow(self, of: Return, options: Sequence[Floats]) -> Iterator[tuple[Floats, Floats]]:
        """Per step, the weights of the options (S, R, A) and cells, if the best ones are taken."""
        reach = self.game.initial
        for h, values in enumerate(beating(options)):
            shortfalls = (values.max(axis=2, keepdims=True) - values) / (of.masses[h] + 1e-100)
            choices = np.exp(-shortfalls / self._tolerance)
            choices /= choices.sum(axis=2, keepdims=True)
            cells = (reach[:, None] * of.responses[h].played(choices)).ravel()
            yield reach[:, None, None] * choices, cells
            reach = cells @ self.model.transitions[h]

    @property
    def _values_cancel(self) -> bool:
        """Whether the two players' values add up to a known total, and so need no bound."""
        return self.game.stage.opposed and self.policy.independent

    @property
    def _total(self) -> float:
        return self.game.horizon * (self.game.constant_sum or 0.0)

    def _guessed(self, of: Return) -> list[Floats]:
        return list(map(np.matmul, of.forms, self.model.guesses))

    def _minus_deviation(self, player: int) -> Return:
        best = self.best_responses[player]
        tables = [
            responses.played(np.eye(values.shape[2])[values.argmax(axis=2)])
            for responses, values in zip(best.responses, self._guessed(best), strict=True)
        ]
        return self.value(player, -1.0, tables)

    def _paired(self, first: Return, second: Return) -> list[Return]:
        """The same sum, with what the two returns have in common taken out of both."""
        one, other = (
            [
                np.tensordot(weights, forms, 3)[1:]
                for (weights, _), forms in zip(
                    self.flow(each, self._guessed(each)), each.forms, strict=True
                )
            ]
            for each in (first, second)
        )
        shifts = [(own - others) / 2 for own, others in zip(one, other, strict=True)]
        return [first.shifted([-shift for shift in shifts]), second.shifted(shifts)]
