"""Methods for Markov games that are linear in a few unknown numbers."""

import numpy as np

from equiprobe.core.concepts import Concept
from equiprobe.core.errors import InputError
from equiprobe.engine.method import LEARNING, Goal, Method, purpose_of
from equiprobe.families.linear_mixture.game import SampledLinearMixtureGame
from equiprobe.families.linear_mixture.method import LinearMixtureMethod
from equiprobe.families.linear_mixture.model import Candidate
from equiprobe.families.markov.gap import admit_markov
from equiprobe.families.markov.policy import as_markov_policy


def finding_method(game: SampledLinearMixtureGame, concept: Concept, goal: Goal) -> Method:
    """The method that finds an equilibrium and certifies it."""
    return LinearMixtureMethod(game, concept, goal, LEARNING, None)


def judging_method(
    game: SampledLinearMixtureGame, concept: Concept, goal: Goal, policy: object
) -> Method:
    """The method that bounds a given policy's gap from both sides."""
    read = admit_markov(as_markov_policy(policy, game.actions, game.horizon, game.states), concept)
    for step, layer in enumerate(read.layers):
        for key in layer.rows.keys() - set(game.states):
            raise InputError(
                f"the policy lists state {key!r} at step {step}, which has no features"
            )
    tables = [read.table(step, game.states, game.all_legal) for step in range(game.horizon)]
    purpose = purpose_of(np.array(tables).tobytes())
    return LinearMixtureMethod(game, concept, goal, purpose, Candidate(tables, read.independent))
