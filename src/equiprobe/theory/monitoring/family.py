"""A certified near-best action in partial monitoring, for any distribution of the outcome."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from equiprobe.arrays import Floats, Ints
from equiprobe.core.concepts import Concept
from equiprobe.core.errors import AssumptionError, InputError
from equiprobe.core.policies import ProductPolicy
from equiprobe.core.results import DeviationGain, Status
from equiprobe.core.validation import player_names
from equiprobe.engine.family import Batch
from equiprobe.engine.findings import Findings
from equiprobe.engine.method import RESOLUTION
from equiprobe.engine.run import Run
from equiprobe.theory.complexity.divergences import squared_hellinger
from equiprobe.theory.counting import BEST_DECISION, CountingFamily
from equiprobe.theory.monitoring.certificate import Guarantee, OutcomeSet, guarantee_of
from equiprobe.theory.monitoring.game import SampledMonitoring, as_symbol
from equiprobe.theory.monitoring.observability import is_observable, lasting_gaps, pareto_actions

ASSUMPTION = "Each outcome is an independent draw from one distribution, whatever is played."


class UniformMonitor(CountingFamily[Guarantee]):
    """Plays all actions equally often, until one is near the best under every plausible law."""

    def __init__(self, problem: SampledMonitoring, concept: Concept, run: Run[Guarantee]) -> None:
        if not concept.is_nash_on_products:
            raise InputError("partial monitoring takes no concept: its gap is the excess loss")
        self._game = game = problem.game
        super().__init__(game.actions, game.signals.shape[1], run)
        self._version = problem.version
        # Actions that split the outcomes alike are one view, and pool their samples.
        self._views, self._view_of = np.unique(game.signals, axis=0, return_inverse=True)
        self._contenders = pareto_actions(game)
        self._is_hopeless = not is_observable(game, self._contenders)
        self._now = self._assess()

    def survey(self) -> Batch:
        return self._round_by_shares(self._design())

    def aim_changed(self) -> None:
        super().aim_changed()
        self._now = self._assess()

    def observe(self, queries: Ints, outcomes: NDArray[Any]) -> None:
        positions = np.array(list(map(self._position, queries, outcomes)), dtype=np.intp)
        np.add.at(self._counts, (queries, positions), 1)
        self._now = self._assess()

    def read(self, queries: Ints, returned: Any, batched: bool) -> NDArray[Any]:
        """The feedback, if the action can show it."""
        position = self._position(queries[0], returned)
        return np.array([list(self._game.symbols[queries[0]])[position]], dtype=object)

    def _position(self, decision: int, returned: Any) -> int:
        symbols, action = self._game.symbols[decision], self._actions[0][decision]
        symbol = as_symbol(returned, "the simulator's feedback")
        if symbol not in symbols:
            raise AssumptionError(
                f"no outcome explains the feedback {symbol!r} at {action!r}, "
                f"which can show only {list(symbols)}"
            )
        return symbols[symbol]

    def findings(self, proof: Guarantee | None) -> Findings:
        """A value is minus a mean loss."""
        assert proof is not None
        action, _, rivals, laws = proof
        loss, bound, players = self._game.loss, self.run.best.upper, player_names(None, 1)
        gains = tuple(
            DeviationGain(0, f"play {name}", float(gain @ laws.likeliest), laws.least(gain), upper)
            for name, gain, (upper, _) in zip(
                self._actions[0], loss[action] - loss, rivals, strict=True
            )
        )
        least = min(max(0.0, *(gain.lower for gain in gains)), bound)
        value = [laws.least(-loss[action]), laws.largest(-loss[action]).bound]
        return Findings(
            concept=BEST_DECISION,
            policy=ProductPolicy.pure(action, self._actions),
            gap_bound=bound,
            gap_lower_bound=least,
            players=players,
            values=-loss[[action]] @ laws.likeliest,
            value_intervals=np.array([value]),
            player_gap_intervals=np.array([[least, bound]]),
            deviation_gains=gains,
            assumptions=(ASSUMPTION,),
            simulator_version=self._version,
            effort=self._effort(players),
        )

    def _design(self) -> Floats:
        return self._uniform

    def _by_view(self, counts: Floats) -> Floats:
        pooled = np.zeros(self._views.shape[:2])
        np.add.at(pooled, self._view_of, counts)
        return pooled

    def _assess(self) -> Guarantee:
        loss, counts = self._game.loss, self._by_view(self._counts)
        laws = OutcomeSet(self._views, counts, self._delta)
        if laws.refuted:
            raise AssumptionError(
                "no distribution of the outcome explains the samples: what different actions show "
                "does not agree. Check the feedback matrix, and that outcomes ignore the action"
            )
        if self._is_hopeless:
            lasting = lasting_gaps(self._game, self._contenders, laws.likeliest)
            action = int(lasting.argmin())
        else:
            action = int(self._contenders[(loss[self._contenders] @ laws.likeliest).argmin()])
        now = guarantee_of(action, loss, laws)
        self._note(now.bound, now, laws.confirmed)
        if self._is_hopeless and laws.confirmed and not self._is_over:
            self._end_if_hopeless(now, float(lasting[action]), counts)
        return now

    def _end_if_hopeless(self, now: Guarantee, lasting: float, counts: Floats) -> None:
        """Stop once the signals are known well, and what they cannot show still matters."""
        epsilon, is_informative = self.run.epsilon, self._views[:, 0].min(axis=1) == 0
        fewest = counts.sum(axis=1)[is_informative].min(initial=np.inf)
        scale = float(np.ptp(self._game.loss, axis=0).max())
        noise = 2 * scale * math.sqrt(now.laws.depth / fewest) if fewest else math.inf
        error = max(noise, now.bound - lasting)
        if error > max(lasting - epsilon, RESOLUTION * epsilon):
            return
        cause = (
            f"distributions that give the same feedback leave every action with a gap of about "
            f"{lasting:.3g} or more"
        )
        if error <= lasting - epsilon:
            self._end(Status.REFUTED, f"No amount of sampling can reach epsilon: {cause}.")
        else:
            self._end(Status.UNDECIDED, f"Epsilon is too near what feedback can show: {cause}.")


class AdaptiveMonitor(UniformMonitor):
    """Plays the actions that best tell the likeliest law from those that spoil the bound."""

    def _design(self) -> Floats:
        action, _, rivals, laws = self._now
        epsilon, game = self.run.epsilon, self._game
        bounds = np.array([rival.bound for rival in rivals])
        threats = np.flatnonzero(bounds > epsilon)
        if self._is_hopeless or not len(threats):
            return self._uniform
        estimates = (game.loss[action] - game.loss[threats]) @ laws.likeliest
        # Widths fall as the root of the samples, so this is the factor by which they must grow.
        growth = np.square((bounds[threats] - estimates) / (epsilon - np.minimum(estimates, 0)))
        if self.run.absorbed:
            self.calls_left = min(self.run.absorbed * growth.max(), 1e18) - self.run.planned
        if self._warm_counts.any():
            laws = OutcomeSet(self._views, self._by_view(self._guiding_counts()), self._delta)
        expected, plays = game.signals @ laws.likeliest, self._counts.sum(axis=1) + 1
        shares = np.zeros(len(plays))
        for rival, urgency in zip(threats, (growth / growth.max()) ** 4, strict=True):
            worth = plays * squared_hellinger(game.signals @ rivals[rival].law, expected) ** 2
            shares += urgency * worth / (worth.sum() or 1.0)
        return shares / shares.sum() if shares.any() else self._uniform
