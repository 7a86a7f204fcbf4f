"""An estimate of each layer of a Markov game, and its equilibrium. No bound rests on them."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import sparse

from equiprobe.arrays import Bools, Floats, Ints, outer_rows, sum_by
from equiprobe.core.concepts import Concept, PolicySpace
from equiprobe.core.heartbeat import beating
from equiprobe.families.markov.certificate.policies import Found
from equiprobe.families.markov.certificate.states import END, States, Steps, with_end
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.markov.gap import Deviation, Responses
from equiprobe.families.markov.stages import Stages

# A cell's variance is drawn towards the layer's, as if by this many samples.
POOLED_SAMPLES = 3.0
# Cells are taken to differ by at least this share of their noise.
LEAST_DIFFERENCE = 0.1
# A cell that was never tried may be off by this share of the range.
UNTRIED_ERROR = 0.2
# Payoffs count as worse by this many standard errors, which favours what is well known.
CAUTION = 0.2


class Estimate(NamedTuple):
    """Per state and profile: the mean return, the variance of a sample, and that of the mean."""

    means: Floats
    variances: Floats
    squared_errors: Floats


class LayerModel:
    """Transitions as they were seen, and values shrunk towards their state's average.

    Attributes:
        visits: (states, profiles).
        allowed: (states, profiles), whether the profile is legal.
        novelty: The chance that a cell never tried leads to a state never seen.
    """

    def __init__(self, states: States, steps: Steps, next_states: int) -> None:
        self.states, self._steps, self._next_states = states, steps, next_states
        self.allowed: Bools = outer_rows(states.legal)
        self.visits = self._by_cell(steps.counts)
        self._shares = steps.counts / self.visits.ravel()[steps.cells]
        self._tried = self.visits > 0
        self.novelty = min(1.0, next_states / max(self._tried.sum(), 1))
        arrivals = sum_by(steps.successors + 1, self._shares, next_states + 1)
        self._usual_arrivals = (1 - self.novelty) * arrivals[1:] / max(arrivals.sum(), 1)

    @property
    def ends_early(self) -> bool:
        """Whether some episodes ended here, and others went on."""
        return self._next_states > 0 and bool((self._steps.successors == END).any())

    @cached_property
    def transitions(self) -> sparse.csr_array:
        """(cells, next states)."""
        steps, on = self._steps, self._steps.successors != END
        entries = self._shares[on], (steps.cells[on], steps.successors[on])
        return sparse.csr_array(entries, (self.visits.size, self._next_states))

    @cached_property
    def sole_successors(self) -> Ints:
        """Per cell, the state that every sample led to, if there were several; otherwise END."""
        successors, steps = np.full(self.visits.size, END), self._steps
        sole = (self._shares == 1) & (steps.counts > self._mixing)
        successors[steps.cells[sole]] = steps.successors[sole]
        return successors

    @property
    def _mixing(self) -> int:
        """Repeats that could be luck: none, if nearly every cell has had a single successor."""
        repeated = self._steps.counts[self.visits.ravel()[self._steps.cells] > 1]
        sole = self._steps.counts[(self._shares == 1) & (self._steps.counts > 1)]
        return 0 if sole.sum() >= 0.7 * repeated.sum() else 8

    def rewards(self, channel: int) -> Floats:
        """(states, profiles): the mean reward of one step."""
        return self._by_cell(self._shares * self._steps.rewards[channel])

    def expected(self, later: Floats) -> Floats:
        """(states, profiles): the mean of some values of the next states."""
        seen = self._by_cell(self._shares * with_end(later)[self._steps.successors])
        return np.where(self._tried, seen, self._usual_arrivals @ later)

    def arrivals(self, mass: Floats) -> Floats:
        """Where some mass on the cells (states, profiles) goes next."""
        steps = self._steps
        moved = mass.ravel()[steps.cells] * self._shares
        seen = sum_by(steps.successors + 1, moved, self._next_states + 1)[1:]
        arrivals: Floats = seen + mass.sum(where=~self._tried) * self._usual_arrivals
        return arrivals

    def estimate(self, channel: int, sign: float, later: Floats) -> Estimate:
        """The reward of a channel times a sign, plus the values of the next states."""
        steps, visits, tried = self._steps, self.visits, self._tried
        low, high = self.states.span(channel, sign)[:, :, None]
        outcomes = sign * steps.rewards[channel] + with_end(later)[steps.successors]
        means = self._by_cell(self._shares * outcomes)
        residuals = (outcomes - means.ravel()[steps.cells]) ** 2 + steps.variances[channel]
        squares, freedom = self._by_cell(steps.counts * residuals), np.maximum(visits - 1, 0)
        count = max(tried.sum(), 1)
        priors = (means.sum(axis=1) + means.sum() / count) / (tried.sum(axis=1) + 1)
        priors = np.clip(priors[:, None], low, high)
        scatter = ((means - priors) ** 2).sum(where=tried) / count
        pooled = (squares.sum() + scatter) / (freedom.sum() + 1)
        variances = (squares + POOLED_SAMPLES * pooled) / (freedom + POOLED_SAMPLES)
        noise = variances / np.maximum(visits, 1)
        spread = max(scatter - noise.sum(where=tried) / count, LEAST_DIFFERENCE * pooled, 1e-300)
        trust = tried * spread / (spread + noise)
        squared_errors = np.where(
            tried, trust * noise, np.maximum(spread, (UNTRIED_ERROR * (high - low)) ** 2)
        )
        return Estimate(
            np.clip(priors + trust * (means - priors), low, high), variances, squared_errors
        )

    def _by_cell(self, values: Floats) -> Floats:
        return sum_by(self._steps.cells, values, self.allowed.size).reshape(self.allowed.shape)


def fit_layers(states: list[States], steps: list[Steps]) -> list[LayerModel]:
    """A model of each layer."""
    following = [len(here.situations) for here in states[1:]] + [0]
    return list(map(LayerModel, states, steps, following))


def model_equilibrium(
    game: SampledMarkovGame, concept: Concept, models: Sequence[LayerModel]
) -> Found:
    """Backward induction in the model."""
    # If episodes can end early, a constant sum at each step leaves the returns' sum open.
    opposed = game.stage.opposed and (
        game.constant_sum == 0 or not any(m.ends_early for m in models)
    )
    independent = opposed or concept.space is not PolicySpace.JOINT
    values, tables = np.zeros((len(game.players), 0)), []
    for model in beating(reversed(models)):
        estimates = [model.estimate(player, 1.0, later) for player, later in enumerate(values)]
        payoffs, _, squared_errors = np.swapaxes(estimates, 0, 1)
        joint = model.states.uniform()
        if (reached := model.states.reached).any():
            legal = [mask[reached] for mask in model.states.legal]
            stages = Stages(payoffs[:, reached], legal, concept)
            caution = CAUTION * np.sqrt(squared_errors[:, reached])
            if opposed:
                joint[reached] = stages.guarded(caution)
            elif independent or concept.has_swaps:
                joint[reached] = stages.equilibria()
            else:
                joint[reached] = stages.roomiest(caution)
        values = (payoffs * joint).sum(axis=2)
        if opposed:
            values -= _exposures(joint, model, CAUTION * np.sqrt(squared_errors))
        tables.append(joint)
    states, visits = [each.states for each in models], [each.visits for each in models]
    return Found(game, states, visits, tables[::-1], independent)


def _exposures(joint: Floats, model: LayerModel, caution: Floats) -> Floats:
    """(2, states): what each of two rivals should fear from the cells that were never tried.

    Counting it at earlier steps makes a policy keep to known ground, where other things are equal.
    """
    legal, untried = model.states.legal, caution * (model.visits == 0)
    return np.array(
        [
            Responses.deviating(joint, legal, 1 - k, Deviation.COMMIT).best(untried[k])
            for k in (0, 1)
        ]
    )
