import json
import pickle

import numpy as np
import pytest

import equiprobe as ep
from equiprobe import catalog


@pytest.mark.parametrize("name", ["needle-bandit", "revealing-action", "hidden-edge"])
def test_the_simulator_follows_the_model_named(name):
    sampled, rng = pickle.loads(pickle.dumps(catalog.get(name, truth=2))), np.random.default_rng(0)
    models = sampled.models
    for cell, law in enumerate(models.observations[2].reshape(-1, len(models.outcomes))):
        seen = [sampled.observe(models.decision(cell), rng) for _ in range(1000)]
        assert np.bincount(seen, minlength=len(law)) / 1000 == pytest.approx(law, abs=0.07)


def test_dynamic_pricing_is_the_textbook_game(public_data):
    textbook = json.loads((public_data / "partial_monitoring.json").read_text())[
        "dynamic_pricing_4"
    ]
    game = catalog.dynamic_pricing([0.25] * 4).game
    assert game.loss.tolist() == textbook["loss"]
    assert np.equal(game.feedback, "bought").tolist() == textbook["feedback"]


@pytest.mark.parametrize(
    ("name", "parameters", "cause"),
    [
        ("needle-bandit", {"arms": 10**6}, "arms"),
        ("revealing-action", {"truth": 8}, "truth"),
        ("hidden-edge", {"edge": 0.5}, "edge"),
        ("dynamic-pricing", {"demand": [0.5, 0.6]}, "sum to 1"),
    ],
)
def test_bad_parameters_are_named(name, parameters, cause):
    with pytest.raises(ep.InputError, match=cause):
        catalog.get(name, **parameters)
