import pickle
import shutil
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from pathlib import Path

import polars as pl
import pytest

import equiprobe as ep
from equiprobe.core import registry
from equiprobe.core.results import to_json
from equiprobe.engine.problem import as_problem
from equiprobe.runs.store.warm_start import warm_samples
from tests.runs import kinds
from tests.runs.kinds import KINDS, query

STORES = Path(__file__).parent / "version_1"
each_kind = pytest.mark.parametrize("name", KINDS)


class Distant(Executor):
    """Pickles each job and what comes of it, as for another process. It fails after `most`."""

    def __init__(self, most=None):
        self.most, self.jobs = most, 0

    def submit(self, function, job):
        if self.jobs == self.most:
            raise OSError("the cluster is down")
        self.jobs += 1
        future = Future()
        try:
            future.set_result(pickle.loads(pickle.dumps(function(pickle.loads(pickle.dumps(job))))))
        except Exception as error:
            future.set_exception(pickle.loads(pickle.dumps(error)))
        return future


def smaller_than(result):
    """An epsilon that needs more calls, unless the gap is known to be 0, as it is in a class."""
    return max(0.8 * result.gap_bound, 1e-6)


def test_no_kind_of_game_is_left_out():
    assert {type(kind.make()).__name__ for kind in KINDS.values()} == set(
        registry.folders("sampled")
    )


@each_kind
def test_a_run_is_broken_resumed_on_workers_refined_and_exported(name, tmp_path):
    make, epsilon, differs = KINDS[name]
    store, whole = tmp_path / "run.db", Distant()
    options = {"epsilon": epsilon, "seed": 0, "max_in_flight": 8}
    unbroken = ep.learn(make(), **options, executor=whole)
    with pytest.raises(ep.SimulatorError, match="cluster is down") as caught:
        ep.learn(make(), **options, store=store, executor=Distant(whole.jobs * 2 // 3))
    assert 0 < caught.value.result.calls < unbroken.calls
    with ThreadPoolExecutor(3) as pool:
        assert to_json(ep.learn(make(), **options, store=store, executor=pool)) == to_json(unbroken)

    smaller = smaller_than(unbroken)
    finer = ep.learn(make(), **options | {"epsilon": smaller}, store=store)
    assert unbroken.certified
    assert finer.gap_bound <= smaller
    assert ep.export_samples(store, tmp_path / "calls.csv") == finer.calls
    assert pl.read_csv(tmp_path / "calls.csv").n_unique(["leg", "id"]) == finer.calls
    with pytest.raises(ep.StoreError, match=f"another game: its {differs} was"):
        ep.learn(make(True), **options, store=store)


@each_kind
def test_a_finished_store_of_an_earlier_release_keeps_its_verdict_if_that_is_sound(name, tmp_path):
    make, epsilon, differs = KINDS[name]
    store = shutil.copy(STORES / f"{name}.db", tmp_path)
    stored = ep.export_samples(store, tmp_path / "calls.jsonl")
    result = ep.learn(make(), epsilon=epsilon, store=store, executor=Distant())
    assert result.certified
    if name in ("markov", "linear_mixture"):
        assert (result.calls > stored, result.store_note) == (True, None)
    else:
        assert result.calls == stored
        assert "taken from the store" in result.store_note
        assert "with the same outcomes" in result.store_note
    assert result.calls == ep.export_samples(store, tmp_path / "calls.jsonl")
    with pytest.raises(ep.StoreError, match=f"another game: its {differs} was"):
        ep.Learner(make(True), store=store)
    with ep.Learner(make(), epsilon=smaller_than(result), store=store) as learner:
        assert learner.ask() or result.gap_bound <= smaller_than(result)
        assert learner.progress().calls == result.calls


@each_kind
def test_a_pilot_claims_no_end_and_its_samples_count(name, tmp_path):
    make, epsilon, _ = KINDS[name]
    options = {"epsilon": epsilon, "seed": 0, "store": tmp_path / "run.db"}
    pilot = ep.learn(make(), **options, budget=5)
    assert (pilot.status, pilot.calls_left != 0) == ("budget", True)
    result = ep.learn(make(), **options, budget=10, executor=Distant(), batch_size=1)
    stored = query(options["store"], "SELECT count(*) FROM samples")
    assert [(result.calls,)] == stored > [(pilot.calls,)]


def test_a_pilot_that_spends_its_budget_on_one_audit_still_forecasts():
    options = {"epsilon": 0.7, "seed": 0}
    whole = ep.learn(kinds.markov(), **options)
    pilot = ep.learn(kinds.markov(), **options, budget=whole.calls * 2 // 3)
    assert pilot.certified or 0 < pilot.calls_left < 5 * whole.calls


@pytest.mark.parametrize("name", ["markov", "linear_mixture"])
def test_episodes_played_by_another_plan_are_no_evidence(name, tmp_path):
    store = tmp_path / "run.db"
    with pytest.raises(ep.SimulatorError, match="failed in an episode"):
        ep.learn(KINDS[name].make(), seed=0, store=store, executor=Distant(5))
    query(store, """UPDATE samples SET played = '{"plan":"0123456789abcdef"}'""")
    with ep.Learner(KINDS[name].make(), seed=0, store=store) as learner:
        assert learner.ask(1)[0].id == 0


def test_a_faulty_episode_is_bad_input_on_a_worker_too():
    game = ep.SampledMarkovGame(lambda rng: 0.5, lambda *_: (0, (0, 0), False), [2, 2], 2, (0, 1))
    with pytest.raises(ep.RewardError, match="state_key"):
        ep.learn(game, executor=Distant())


def carried(name, game):
    store = STORES / f"{name}.db"
    return warm_samples(store, as_problem(game).codec(game), None)


def test_a_new_strategy_moves_the_stored_counts_along():
    old, new = (
        carried("symmetric", kinds.symmetric(strategies=own))
        for own in (["rest", "work"], ["work", "idle", "rest"])
    )
    assert [(work, 0, rest) for (rest, work), _, _ in old] == [each.played for each in new]


def test_a_new_action_moves_the_stored_episodes_along():
    old, new = (
        [profile for each in carried("markov", game) for profile in each.observed[2]]
        for game in (kinds.markov(), kinds.markov(actions=["idle", "rest", "work"]))
    )
    assert [(one + 1, other + 1) for one, other in old] == new
    assert len(old) == 2 * query(STORES / "markov.db", "SELECT count(*) FROM samples")[0][0]


def test_a_warm_start_of_another_form_is_refused():
    with pytest.raises(ep.InputError, match="holds episodes, and the game needs single moves"):
        carried("markov", kinds.table())


def test_a_log_warms_symmetric_and_concave_games():
    def log_for(game, *actions):
        row = {f"a{n}": [action] for n, action in enumerate(actions)}
        rewards = {f"r{n}": [n / 4] for n in range(len(actions))}
        log = ep.read_log(pl.DataFrame(row | rewards), list(row), rewards=list(rewards))
        return warm_samples(log, as_problem(game).codec(game), None)

    assert log_for(kinds.symmetric(), "work", "rest", "work") == [((1, 2), (0.25, 0.25), 1)]
    assert log_for(kinds.concave(), 0.25, 0.5) == [((0.25, 0.5), (0, 0.25), 1)]
    with pytest.raises(ep.InputError, match="no states"):
        log_for(kinds.markov(), "work", "rest")


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("markov", "step,state,player 0 action,player 1 action,player 0 reward,player 1 reward"),
        ("symmetric", "rest count,work count,rest payoff,work payoff"),
        ("monitoring", "played,observed"),
    ],
)
def test_an_export_has_columns_that_suit_the_game(name, columns, tmp_path):
    ep.export_samples(STORES / f"{name}.db", tmp_path / "calls.csv")
    table = pl.read_csv(tmp_path / "calls.csv")
    assert table.columns == ["leg", "id", "seed", *columns.split(",")]
    assert name != "markov" or set(table["player 0 action"]) == {"rest", "work"}
