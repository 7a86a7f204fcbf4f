import functools
import itertools
import random
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.runs.processes import Processes
from tests.runs.kinds import query

CALLS = 40
SOURCES = {
    "numpy's": ("np.random.seed(0)", "np.random.normal()"),
    "python's": ("random.seed(0)", "random.random()"),
    "module's": ("RNG = np.random.default_rng(0)", "RNG.random()"),
    "legacy": ("RNG = np.random.RandomState(0)", "RNG.normal()"),
    "lazy": ("made = functools.cache(lambda: random.Random(0))", "made().random()"),
}
MODULE = """
import functools, random, time
import numpy as np
{}

def play(profile, rng):
    time.sleep(0.005)
    return {}, 0.0
"""
SELF_SEEDED = """
import json, random, sys
random.seed(0)
for line in sys.stdin:
    request = json.loads(line)
    won = int(random.random() < 0.5)
    print(json.dumps({"id": request["id"], "rewards": [won, 1 - won]}), flush=True)
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(path := tmp_path_factory.mktemp("simulators"))
        for number, source in enumerate(SOURCES.values()):
            (path / f"drawing_{number}.py").write_text(MODULE.format(*source))
        yield path


@pytest.fixture(scope="module")
def pool(folder):
    with Processes(2) as workers:
        yield workers


def distinct_samples(play, pool, store):
    game = ep.SampledGame(play, [2, 2], (-9, 9))
    assert ep.learn(game, epsilon=0.01, budget=CALLS, executor=pool, store=store).calls == CALLS
    return query(store, "select count(distinct observed) from samples")[0][0]


@pytest.mark.parametrize("number", range(len(SOURCES)), ids=SOURCES)
def test_workers_that_import_a_seeded_generator_draw_apart(number, pool, tmp_path):
    states = random.getstate(), np.random.get_state()  # noqa: NPY002
    play = __import__(f"drawing_{number}").play
    random.setstate(states[0])
    np.random.set_state(states[1])  # noqa: NPY002
    assert distinct_samples(play, pool, tmp_path / "run.db") == CALLS


def test_workers_that_are_sent_a_generator_draw_apart(pool, tmp_path):
    own = np.random.default_rng(0)
    assert distinct_samples(lambda *_: (own.random(), 0), pool, tmp_path / "run.db") == CALLS


def test_what_a_first_call_builds_from_a_fixed_seed_is_the_same_in_every_worker(pool, tmp_path):
    world, built = np.random.default_rng(7), []

    def play(profile, rng):
        if not built:
            built.append(world.random())
        return built[0], 0.0

    assert distinct_samples(play, pool, tmp_path / "run.db") == 1
    first = query(tmp_path / "run.db", "select observed from samples")[0][0]
    assert first == f"[{np.random.default_rng(7).random()},0.0]"


def test_seeding_a_global_generator_from_rng_gives_one_result_anywhere(pool):
    def play(profile, rng):
        random.seed(int(rng.integers(2**32)))
        return random.random(), random.random()

    run = functools.partial(ep.learn, ep.SampledGame(play, [2, 2], (0, 1)), seed=0, budget=CALLS)
    assert np.array_equal(run(executor=pool).values, run().values)


def test_an_honest_simulator_is_called_once_a_sample(pool, tmp_path):
    def play(profile, rng):
        with (tmp_path / "calls").open("a") as log:
            log.write("x")
        return rng.random(2)

    result = ep.learn(ep.SampledGame(play, [2, 2], (0, 1)), budget=CALLS, executor=pool)
    assert len((tmp_path / "calls").read_text()) == result.calls


def test_threads_leave_the_users_own_generator_alone():
    own, calls = np.random.default_rng(0), itertools.count()
    game = ep.SampledGame(lambda *_: (own.random(), 0 * next(calls)), [2, 2], (0, 1))
    with ThreadPoolExecutor(2) as threads:
        result = ep.learn(game, budget=CALLS, executor=threads)
    assert next(calls) == result.calls
    assert own.random() == np.random.default_rng(0).random(result.calls + 1)[-1]


def test_programs_that_seed_themselves_with_a_constant_are_refused():
    with (
        ThreadPoolExecutor(2) as threads,
        ep.CommandSimulator([sys.executable, "-c", SELF_SEEDED]) as program,
    ):
        game = ep.SampledGame(program.play, [2, 2], (0, 1), constant_sum=1)
        with pytest.raises(ep.AssumptionError, match="workers repeat each other's draws"):
            ep.learn(game, epsilon=0.02, seed=0, executor=threads)
