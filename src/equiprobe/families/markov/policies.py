"""The policy to audit: the model's equilibrium, or the one that the user brings."""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.concepts import Concept, PolicySpace
from equiprobe.core.errors import InputError
from equiprobe.core.heartbeat import beating
from equiprobe.families.markov.certificate.atlas import Places
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.markov.gap import Deviation, Responses
from equiprobe.families.markov.model import LayerModel
from equiprobe.families.markov.policy import Layer, MarkovPolicy, numbered
from equiprobe.families.markov.stages import Stages, as_factors

# Payoffs count as worse by this many standard errors, which favours what is well known.
CAUTION = 0.2


class Candidate(Protocol):
    """A policy that is defined in every state, found or not."""

    @property
    def independent(self) -> bool: ...

    def table(self, layer: int, places: Places) -> Floats:
        """(states, profiles): what is played at a layer."""

    def published(self) -> MarkovPolicy:
        """The same policy, for the user."""


class Given(NamedTuple):
    """The user's own policy."""

    policy: MarkovPolicy

    @property
    def independent(self) -> bool:
        return self.policy.independent

    def table(self, layer: int, places: Places) -> Floats:
        table, reached = places.uniform(), np.flatnonzero(places.reached)
        if layer:
            keys = [places.situations[state][0] for state in reached.tolist()]
            table[reached] = self.policy.table(
                layer - 1, keys, [mask[reached] for mask in places.legal]
            )
        return table

    def published(self) -> MarkovPolicy:
        return self.policy

    def check_keys(self, places: Sequence[Places]) -> None:
        """Refuse a policy over other keys, which would silently count as uniform."""
        layers = self.policy.layers
        pairs = zip(layers, places[1:], strict=False)
        met = (key in layer.rows for layer, place in pairs for key, _ in place.situations)
        if layers[0].rows and not any(met):
            raise InputError(
                f"no episode has met a state that the policy lists: at step 0 it has keys like "
                f"{next(iter(layers[0].rows))!r}, and the game has {places[1].situations[0][0]!r}. "
                f"Name the policy's states with states=, or list that one too"
            )


class _Solved(NamedTuple):
    game: SampledMarkovGame
    models: Sequence[LayerModel]
    tables: Sequence[Floats]
    independent: bool

    def table(self, layer: int, places: Places) -> Floats:
        table = places.uniform()
        if layer < len(self.tables):
            table[: len(self.tables[layer])] = self.tables[layer]
        return table

    def published(self) -> MarkovPolicy:
        layers, actions = [], self.game.actions
        for table, model in zip(self.tables[1:], self.models[1:], strict=True):
            # Reports show the first few states, so the most played come first.
            order = np.argsort(-(table * model.visits).sum(axis=1), kind="stable")
            order = order[model.places.reached[order]]
            rows = numbered(model.places.situations[state][0] for state in order)
            layers.append(Layer(rows, as_factors(table[order], actions.shape, self.independent)))
        unreached = Layer({}, [factor[:0] for factor in layers[0].factors])
        layers += [unreached] * (self.game.horizon - len(layers))
        return MarkovPolicy(layers, actions).for_game(self.game)


def model_equilibrium(
    game: SampledMarkovGame, concept: Concept, models: Sequence[LayerModel]
) -> Candidate:
    """Backward induction in the model."""
    # If episodes can end early, a constant sum at each step leaves the returns' sum open.
    opposed = game.stage.opposed and (
        game.constant_sum == 0 or not any(m.ends_early for m in models)
    )
    independent = opposed or concept.space is not PolicySpace.JOINT
    values, tables = np.zeros((len(game.players), 0)), []
    for model in beating(reversed(models)):
        estimates = [model.estimate(player, 1.0, later) for player, later in enumerate(values)]
        payoffs, _, doubts = np.swapaxes(estimates, 0, 1)
        joint = model.places.uniform()
        if (reached := model.places.reached).any():
            legal = [mask[reached] for mask in model.places.legal]
            stages = Stages(payoffs[:, reached], legal, concept)
            caution = CAUTION * np.sqrt(doubts[:, reached])
            if opposed:
                joint[reached] = stages.guarded(caution)
            elif independent or concept.has_swaps:
                joint[reached] = stages.equilibria()
            else:
                joint[reached] = stages.roomiest(caution)
        values = (payoffs * joint).sum(axis=2)
        if opposed:
            values -= _exposures(joint, model, CAUTION * np.sqrt(doubts))
        tables.append(joint)
    return _Solved(game, models, tables[::-1], independent)


def _exposures(joint: Floats, model: LayerModel, caution: Floats) -> Floats:
    """(2, states): what each of two rivals should fear from the cells that were never tried.

    Counting it at earlier steps makes a policy keep to known ground, where other things are equal.
    """
    legal, untried = model.places.legal, caution * (model.visits == 0)
    return np.array(
        [
            Responses.deviating(joint, legal, 1 - k, Deviation.COMMIT).best(untried[k])
            for k in (0, 1)
        ]
    )
