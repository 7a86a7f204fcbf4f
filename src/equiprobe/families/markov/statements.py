"""A policy's gap as a sum of returns: from above, and from below."""

from collections.abc import Sequence
from functools import cached_property

from equiprobe.families.markov.certificate.returns import Quantity
from equiprobe.families.markov.design import Statement
from equiprobe.families.markov.forecast import Forecast
from equiprobe.families.markov.gap import Deviation
from equiprobe.families.markov.model import LayerModel
from equiprobe.families.markov.policies import Candidate


class Case:
    """A policy, and the model in which its returns are forecast."""

    def __init__(
        self, policy: Candidate, models: Sequence[LayerModel], deviation: Deviation
    ) -> None:
        self.policy, self.models = policy, models
        self._deviation = deviation.against(policy.independent)
        self._players = range(len(models[0].places.legal))

    @cached_property
    def best_responses(self) -> list[Forecast]:
        """Per player, the most that deviating earns."""
        table = self.policy.table
        return [
            Forecast(Quantity(k, 1.0, table, k, self._deviation), self.models)
            for k in self._players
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
        """The best responses, less the welfare. Each is at least its player's value."""
        return [*self.best_responses, self.value(len(self._players), -1.0)]

    def minus_gains(self) -> Statement:
        """Minus what some fixed deviations gain, which is at least minus the gap."""
        return [*map(self.minus_deviation, self._players), self.value(len(self._players), 1.0)]
