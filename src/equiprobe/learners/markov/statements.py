"""A policy's gap as a sum of returns: from above, and from below."""

from collections.abc import Sequence
from functools import cached_property

from equiprobe.certificates.markov.returns import Quantity
from equiprobe.learners.markov.design import Statement
from equiprobe.learners.markov.forecast import Forecast
from equiprobe.learners.markov.model import LayerModel
from equiprobe.learners.markov.policies import Candidate


class Case:
    """A policy, and the model in which its returns are forecast.

    Args:
        swaps: Whether deviators hear their recommended action.
    """

    def __init__(self, policy: Candidate, models: Sequence[LayerModel], swaps: bool) -> None:
        self.policy, self.models = policy, models
        # Advice that is drawn independently tells a player nothing about the others.
        self._swaps = swaps and not policy.independent
        self._players = range(len(models[0].places.legal))
        # A coarse deviator cannot follow correlated advice, so their best gain can be negative.
        self._may_lose = not (swaps or policy.independent)

    @cached_property
    def best_responses(self) -> list[Forecast]:
        """Per player, the most that deviating earns."""
        table = self.policy.table
        return [
            Forecast(Quantity(k, 1.0, table, k, self._swaps), self.models) for k in self._players
        ]

    def value(self, channel: int, sign: float) -> Forecast:
        """The return of the policy itself, times a sign."""
        return Forecast(Quantity(channel, sign, self.policy.table), self.models)

    def minus_deviation(self, player: int) -> Forecast:
        """Minus the return of the deviation that looks best."""
        best = self.best_responses[player]
        return Forecast(best.quantity._replace(sign=-1.0, choices=best.best_choices()), self.models)

    @cached_property
    def gap(self) -> Statement:
        """The gap, or a number below 0 if that is 0."""
        if self._may_lose:
            return [[self.best_responses[k], self.value(k, -1.0)] for k in self._players]
        return [[*self.best_responses, self.value(len(self._players), -1.0)]]

    def minus_gains(self) -> Statement:
        """Minus what some fixed deviations gain, which is at least minus the gap."""
        if not self._may_lose:
            deviations = map(self.minus_deviation, self._players)
            return [[*deviations, self.value(len(self._players), 1.0)]]
        pairs = [[self.minus_deviation(k), self.value(k, 1.0)] for k in self._players]
        gainful = [pair for pair in pairs if sum(each.value for each in pair) < 0] or pairs
        return [[each for pair in gainful for each in pair]]
