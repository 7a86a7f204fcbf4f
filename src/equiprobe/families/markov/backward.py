"""An equilibrium of a known Markov game, by backward induction."""

import numpy as np

from equiprobe.core.concepts import Concept, PolicySpace
from equiprobe.families.markov.gap import stage_payoffs
from equiprobe.families.markov.known_game import MarkovGame
from equiprobe.families.markov.policy import Layer, MarkovPolicy, numbered
from equiprobe.families.markov.stages import Stages, as_factors
from equiprobe.solvers.selection import Objective


def backward_induction(
    game: MarkovGame, concept: Concept, objective: Objective | None = None
) -> MarkovPolicy:
    """A policy that is an equilibrium from every step and state on.

    An objective picks among the equilibria of each stage, given what is played later.
    """
    rows, independent = numbered(game.states), concept.space is not PolicySpace.JOINT
    values, layers = np.zeros((len(game.players), len(game.states))), []
    for step in reversed(range(game.horizon)):
        payoffs = stage_payoffs(game, step, values)
        joint = Stages(payoffs, game.legal_at(step), concept).equilibria(objective)
        values = (payoffs * joint).sum(axis=2)
        layers.append(Layer(rows, as_factors(joint, game.actions.shape, independent)))
    return MarkovPolicy(layers[::-1], game.actions, state_key=game.state_key)
