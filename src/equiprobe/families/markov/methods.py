"""Methods for Markov games whose states are found by playing."""

import json
from functools import partial

from equiprobe.core.concepts import Concept
from equiprobe.core.results.policies import plain_policy
from equiprobe.engine.method import LEARNING, Goal, Method, purpose_of
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.markov.gap import admit_markov
from equiprobe.families.markov.method import MarkovMethod
from equiprobe.families.markov.policies import Given, model_equilibrium
from equiprobe.families.markov.policy import as_markov_policy


def finding_method(game: SampledMarkovGame, concept: Concept, goal: Goal) -> Method:
    """The method that finds an equilibrium and certifies it."""
    propose = partial(model_equilibrium, game, concept)
    return MarkovMethod(game, concept, goal, LEARNING, propose, refutes=False)


def judging_method(game: SampledMarkovGame, concept: Concept, goal: Goal, policy: object) -> Method:
    """The method that bounds a given policy's gap from both sides."""
    admitted = admit_markov(as_markov_policy(policy, game.actions, game.horizon), concept)
    purpose = purpose_of(json.dumps(plain_policy(admitted)).encode())
    given = Given(admitted.for_game(game))
    return MarkovMethod(game, concept, goal, purpose, lambda _: given, refutes=True)
