import pytest

COINS = "coins = ep.ModelClass.bernoulli([[0.9, 0.1], [0.1, 0.9]])\n"


@pytest.mark.parametrize("name", ["revealing-action", "dynamic-pricing"])
def test_structured_problems_run_from_the_catalog(learn, name):
    run = learn(name, "--seed", "0", "-q")
    assert run.exit_code == 0
    assert "Certified: a best decision" in run.stdout


def test_the_method_is_passed_on(learn, write):
    write("mine.py", COINS + "game = coins.sampled(lambda arm, rng: rng.random() < [.9, .1][arm])")
    run = learn("mine.py:game", "--method", "e2d+", "--budget", "100", "--seed", "0", "-q")
    assert run.exit_code == 3
    assert "oracle" in run.stdout
    assert "choose from adaptive" in learn("mine.py:game", "--method", "guess").stderr


def test_a_wrong_class_is_bad_input(learn, write):
    write("mine.py", COINS + "game = coins.sampled(lambda arm, rng: 1)")
    run = learn("mine.py:game", "--seed", "0", "-q")
    assert run.exit_code == 2
    assert "no model in the class explains" in run.stderr
