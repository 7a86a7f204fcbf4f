import numpy as np
import pytest

from benchmarks.markov_games import coin_markov_game, random_markov_game
from equiprobe.core.concepts import NASH
from equiprobe.families.markov.certificate.atlas import Atlas
from equiprobe.families.markov.episodes import EpisodePlan
from equiprobe.families.markov.gap import Deviation
from equiprobe.families.markov.model import fit_layers
from equiprobe.families.markov.policies import model_equilibrium
from equiprobe.families.markov.roles import split_plan
from equiprobe.families.markov.statements import Case


def test_the_three_plans_differ_and_together_visit_each_cell_as_the_one_does():
    rng = np.random.default_rng(0)
    game = coin_markov_game(random_markov_game(rng, 3, 3, (2, 3, 2)))
    atlas, uniform = Atlas(game), EpisodePlan([], [], game.actions.shape)
    steps = atlas.add([game.play(uniform, rng) for _ in range(400)])
    models = fit_layers(atlas.places(), steps)
    case = Case(model_equilibrium(game, NASH, models), models, Deviation.COMMIT)
    plan = [rng.dirichlet(model.allowed[0] + 1e-9, len(model.allowed)) for model in models]

    def last_visits(tables):
        arrivals = np.ones(1)
        for model, table in zip(models, tables, strict=True):
            arrivals = model.arrivals(visits := arrivals[:, None] * table)
        return visits

    shares, plans = split_plan(plan, case)
    visits = np.array(list(map(last_visits, plans)))
    assert np.tensordot(shares, visits, 1) == pytest.approx(last_visits(plan))
    assert np.abs(visits[0] - visits[2]).sum() > 0.3
