"""Methods for Markov games whose states are found by playing."""

import json
from functools import partial

from equiprobe.concepts import Concept
from equiprobe.concepts.markov import admit_markov
from equiprobe.games import SampledMarkovGame
from equiprobe.games.markov_policy import as_markov_policy
from equiprobe.learners.markov.method import MarkovMethod
from equiprobe.learners.markov.policies import Given, model_equilibrium
from equiprobe.learners.method import LEARNING, Goal, Method, purpose_of
from equiprobe.results.policies import plain_policy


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
