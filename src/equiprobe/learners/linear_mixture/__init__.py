"""Methods for Markov games that are linear in a few unknown numbers."""

import numpy as np

from equiprobe.concepts import Concept
from equiprobe.concepts.markov import admit_markov
from equiprobe.errors import InputError
from equiprobe.games.linear_mixture import SampledLinearMixtureGame
from equiprobe.games.markov_policy import as_markov_policy
from equiprobe.learners.linear_mixture.method import LinearMixtureMethod
from equiprobe.learners.linear_mixture.model import Candidate
from equiprobe.learners.method import LEARNING, Goal, Method, purpose_of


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
