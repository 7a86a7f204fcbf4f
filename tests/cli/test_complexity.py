import json
from pathlib import Path

import pytest
from typer.testing import CliRunner

import equiprobe as ep
from equiprobe.cli.app import app

SOURCE = """
print("loading")
arms = ep.ModelClass.bernoulli([[0.7, 0.3], [0.3, 0.7]], ["left", "right"])
twins = ep.ModelClass([[[1]] * 2] * 2, [[1, 0], [0, 1]], names=["a", "b"])
def pennies():
    return ep.GameClass.bernoulli([[[[1, 0], [0, 1]], [[0, 1], [1, 0]]]]).sampled(None)
"""


@pytest.fixture
def complexity(write):
    write("mine.py", SOURCE)
    return lambda *words: CliRunner().invoke(app, ["complexity", *words], catch_exceptions=False)


def test_a_saved_class_is_reported_and_plotted(complexity):
    ep.write_class(ep.ModelClass.bernoulli([[0.7, 0.3], [0.3, 0.7]]), "arms.json")
    run = complexity("arms.json", "--plot", "plots.PNG")
    assert run.exit_code == 0
    assert run.stdout.startswith("Sampling can reach a gap of 0.02")
    for title in ("The DEC", "The risk", "Worth exploring", "Hard to tell apart"):
        assert title in run.stdout
    assert Path("plots.PNG").read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("words", "status", "verdict"),
    [
        (["mine.py:twins"], 3, "No amount of sampling can guarantee a gap of 0.05"),
        (["mine.py:twins", "--epsilon", "0.5"], 0, "No sampling is needed"),
        (["mine.py:pennies", "--concept", "pure-nash"], 3, "every policy has a gap of at least 1"),
        (["mine.py:pennies", "--concept", "ce"], 0, "concept ce"),
    ],
)
def test_verdicts(complexity, words, status, verdict):
    run = complexity(*words)
    assert run.exit_code == status
    assert verdict in run.stdout


def test_json_is_alone_on_standard_output(write, command):
    write("mine.py", SOURCE)
    run = command("complexity", "mine.py:twins", "--json")
    report = json.loads(run.stdout)
    assert (run.returncode, report["hopeless"], report["floor"]) == (3, True, 0.5)
    assert (report["floor_models"], report["pairs"][0]["calls"]) == (["a", "b"], None)
    assert report["dec"]["lower"] == pytest.approx([0.5] * 10)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["absent.json"], "cannot read absent.json"),
        (["mine.py"], "as in mine.py:models"),
        (["mine.py:other"], "arms, twins"),
        (["mine.py:arms", "--epsilon", "0"], "epsilon must be positive"),
        (["mine.py:arms", "--delta", "0.5"], "below 0.1"),
        (["mine.py:arms", "--plot", "plots.txt"], "must end in .png"),
        (["mine.py:arms", "--plot", "absent/plots.png"], "there is no folder"),
    ],
)
def test_bad_input(complexity, words, message):
    run = complexity(*words)
    assert run.exit_code == 2
    assert message in run.stderr
