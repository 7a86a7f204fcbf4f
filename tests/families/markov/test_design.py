import numpy as np
import pytest

from benchmarks.markov_games import coin_markov_game, random_markov_game
from equiprobe.core.concepts import NASH
from equiprobe.families.markov.certificate.states import StateIndex
from equiprobe.families.markov.design import split_plan
from equiprobe.families.markov.episodes import EpisodePlan
from equiprobe.families.markov.model import fit_layers, model_equilibrium


def test_the_three_plans_differ_and_together_visit_each_cell_as_the_one_does():
    rng = np.random.default_rng(0)
    game = coin_markov_game(random_markov_game(rng, 3, 3, (2, 3, 2)))
    index, uniform = StateIndex(game), EpisodePlan([], [], game.actions.shape)
    steps = index.add([game.play(uniform, rng) for _ in range(400)])
    models = fit_layers(index.states(), steps)
    policy = model_equilibrium(game, NASH, models)
    plan = [rng.dirichlet(model.allowed[0] + 1e-9, len(model.allowed)) for model in models]

    def last_visits(tables):
        arrivals = np.ones(1)
        for model, table in zip(models, tables, strict=True):
            arrivals = model.arrivals(visits := arrivals[:, None] * table)
        return visits

    shares, plans = split_plan(plan, policy, models)
    visits = np.array(list(map(last_visits, plans)))
    assert np.tensordot(shares, visits, 1) == pytest.approx(last_visits(plan))
    assert np.abs(visits[0] - visits[2]).sum() > 0.3
