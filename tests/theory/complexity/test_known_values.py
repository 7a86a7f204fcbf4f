"""Values on which two other methods agree."""

import json

import numpy as np
import pytest

import equiprobe as ep


@pytest.fixture(scope="module")
def cases(public_data):
    return json.loads((public_data / "dec_values.json").read_text())["cases"]


def class_of(case):
    laws = np.array(case["obs"])
    if case["type"] == "dec":
        return ep.ModelClass(laws, -np.array(case["gap"]))
    shape = case["actions"]
    payoffs = np.reshape(case["value"], (len(laws), len(shape), *shape))
    return ep.GameClass(laws.reshape(len(laws), *shape, -1), payoffs)


def assert_both_ends(found, expected, case):
    assert [found.lower, found.upper] == pytest.approx([expected] * 2, abs=1e-6), case["name"]


def test_every_dec(cases):
    chosen = [case for case in cases if case["type"] != "exo"]
    assert len(chosen) == 11
    for case in chosen:
        models = class_of(case)
        options = {"reference": case["ref_weights"], "concept": case.get("equilibrium")}
        for radius, value in zip(case["epsilon"], case["dec"], strict=True):
            assert_both_ends(ep.dec.constrained(models, radius, **options), value, case)
        for regret, key in enumerate(["offset_pac", "offset_regret"]):
            for gamma, value in zip(case["gamma"], case[key], strict=True):
                assert_both_ends(
                    ep.dec.offset(models, gamma, regret=regret, **options), value, case
                )


def test_every_exploration_value(cases):
    chosen = [case for case in cases if case["type"] == "exo"]
    assert len(chosen) == 6
    for case in chosen:
        for eta, value in zip(case["eta"], case["exo"], strict=True):
            found = ep.dec.exploration_by_optimization(
                class_of(case), eta, case["q"], case["equilibrium"]
            )
            assert_both_ends(found, value, case)
