import pickle
import sys
import textwrap
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.families.markov.episodes import EpisodePlan
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.runs.command import ProgramError
from tests.simulators import same_result

RNG = np.random.default_rng(0)


def program(body, **options):
    """A program that runs `body` on each request `r`, with `say` to answer it."""
    head = """
        import json, os, random, sys, time
        say = lambda **fields: print(json.dumps({"id": r["id"], **fields}), flush=True)
        for r in map(json.loads, sys.stdin):
    """
    source = textwrap.dedent(head) + textwrap.indent(body, "    ")
    return ep.CommandSimulator([sys.executable, "-S", "-c", source], **options)


def test_names_arrive_as_data_in_one_long_lived_process():
    names = ("$(touch x); `y`", 'a "b"\nc', "é☃", 2.5)
    with program('say(outcome=[r["decision"], os.getpid()])') as echo:
        answers = [echo.observe(name, RNG) for name in names]
        with pickle.loads(pickle.dumps(echo)) as copy:
            assert copy.observe(0, RNG)[1] != answers[0][1]
    assert answers == [[name, answers[0][1]] for name in names]


def test_threads_get_a_program_each_and_the_result_of_one():
    body = 'won = random.Random(r["seed"]).random() < 0.7; say(rewards=[won, not won])'
    with program(body) as coin, ThreadPoolExecutor(3) as pool:
        game = ep.SampledGame(coin.play, [2, 2], (0, 1))
        results = [ep.learn(game, budget=60, seed=0, executor=each) for each in (None, pool)]
    assert same_result(*results)
    assert results[0].values[0] == pytest.approx(0.7, abs=0.25)


def test_a_program_plays_an_episode():
    body = """
if r["call"] == "reset": say(state=["at", 0])
else: say(state=["at", r["state"][1] + 1], rewards=[r["step"], 0], done=r["step"] == 1)"""
    with program(body) as walk:
        game = SampledMarkovGame(walk.reset, walk.step, [2, 2], 3, (0, 1))
        episode = game.play(EpisodePlan([{}] * 3, [], (2, 2)), RNG)
    assert (episode.states, episode.rewards) == ((("at", 0), ("at", 1)), ((0, 0), (1, 0)))


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        ("sys.exit(7)", "ended with status 7"),
        ("print('loading', flush=True)", "answered 'loading', which is no JSON object"),
        ("say(error='no licence')", "reported an error: no licence"),
        ("say(reward=1)", 'has no "rewards"'),
        ("say(rewards=[1]); say(rewards=[1])", 'lacks the request\'s "id": 2'),
    ],
)
def test_a_fault_is_named(body, cause):
    with program(body) as faulty, pytest.raises(ep.SimulatorError, match=cause):
        ep.learn(ep.SampledGame(faulty.play, [2], (0, 1)), seed=0)


@pytest.mark.parametrize("done", ['"false"', "[False, False]", '{"a": False}', "None", "2"])
def test_done_is_one_truth_value(done):
    with (
        program(f"say(state=0, rewards=[0], done={done})") as walk,
        pytest.raises(ProgramError, match="one true or false for the whole episode"),
    ):
        walk.step(0, 0, (0,), RNG)


def test_an_answer_may_be_written_as_c_and_go_write_it():
    with program("say(state=0, rewards=[0], done=r['step'], error='')") as walk:
        assert walk.step(0, 0, (0,), RNG)[2] is False
        assert walk.step(1, 0, (0,), RNG)[2] is True


def test_a_script_that_cannot_be_started_is_told_what_it_lacks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (script := tmp_path / "sim").write_text("echo\n")
    for name in ("./sim", "sim", str(script)):
        with pytest.raises(ep.InputError, match=r"permission.*chmod \+x .*/sim"):
            ep.CommandSimulator(name)
    script.chmod(0o700)
    with pytest.raises(ep.InputError, match=r"try \./sim"):
        ep.CommandSimulator("sim")
    with pytest.raises(ProgramError, match="first line must be #!"):
        ep.CommandSimulator("./sim").play((0,), RNG)


def test_a_time_out_ends_the_program_with_its_children_and_the_next_call_starts_another():
    body = 'if r["decision"]: os.fork(); time.sleep(600)\nsay(outcome=r["id"])'
    with program(body, timeout=1.5) as slow:
        with pytest.raises(ProgramError, match=r"time-out of 1\.5 seconds"):
            slow.observe(True, RNG)
        assert slow.observe(False, RNG) == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["./absent"], "no program"),
        ([""], "empty"),
        (["a 'b"], "quotation"),
        (["sh", 0], "positive"),
    ],
)
def test_a_bad_command_is_refused_at_once(arguments, cause):
    with pytest.raises(ep.InputError, match=cause):
        ep.CommandSimulator(*arguments)
