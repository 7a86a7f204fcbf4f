import dataclasses
import json
import math
import os
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import equiprobe as ep
from equiprobe.core.results import DeviationGain, Status, check_writable, to_json
from tests.results.samples import sample_result

# Written by the first release. Never regenerate them: users' files look like these.
VERSION_1 = Path(__file__).parent / "version_1"
JOINT = ep.JointPolicy([[0, 1 / 3], [2 / 3, 0]], [[(1, (2, "x")), None], [True, 0.5]])


@pytest.fixture
def path(tmp_path):
    return tmp_path / "result.json"


def assert_same(loaded, original):
    for field in dataclasses.fields(original):
        mine, theirs = getattr(loaded, field.name), getattr(original, field.name)
        assert type(mine) is type(theirs), field.name
        if field.name == "policy":
            assert repr(mine.actions) == repr(theirs.actions)
            mine, theirs = mine.to_array(), theirs.to_array()
        np.testing.assert_equal(mine, theirs, err_msg=field.name)


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"policy": JOINT, "concept": "ce"},
        {
            "certified": False,
            "status": Status.FAILED,
            "gap_bound": math.inf,
            "gap_lower_bound": -math.inf,
            "calls_left": 7,
            "values": np.full(2, math.nan),
            "deviation_gains": (DeviationGain(0, "play low", math.nan, -math.inf, math.inf),),
            "simulator_version": None,
            "reason": "The models look the same.",
        },
    ],
)
def test_a_result_comes_back_whole_from_strict_json(path, changes):
    result = sample_result(**changes)
    result.save(path)
    assert_same(ep.load(str(path)), result)
    record = json.loads(path.read_bytes(), parse_constant=pytest.fail)
    names = [field.name for field in dataclasses.fields(result)]
    assert list(record) == ["format", "format_version", *names]


@pytest.mark.parametrize(
    ("name", "changes"), [("product", {}), ("joint", {"policy": JOINT, "concept": "ce"})]
)
def test_version_1_files_still_load(name, changes):
    assert_same(ep.load(VERSION_1 / f"{name}.json"), sample_result(**changes))


scalars = st.none() | st.booleans() | st.integers() | st.text() | st.floats(-1e300, 1e300)
actions = st.recursive(scalars, lambda inner: st.lists(inner, max_size=3).map(tuple), max_leaves=5)


@given(st.lists(actions, min_size=1, max_size=5), st.integers(0, 1000))
def test_scalars_tuples_and_probabilities_survive_exactly(tmp_path_factory, names, seed):
    mixture = np.random.default_rng(seed).dirichlet(np.ones(len(names)))
    result = sample_result(policy=ep.ProductPolicy([mixture, [1]], [names, 1]))
    file = tmp_path_factory.getbasetemp() / "exact.json"
    result.save(file)
    assert_same(ep.load(file), result)


def test_other_actions_are_kept_as_text(path):
    names = [Fraction(1, 3), [1, 2], math.inf, (np.int64(4), b"x")]
    sample_result(policy=ep.ProductPolicy([[0.25] * 4, [1]], [names, range(5, 6)])).save(path)
    assert list(ep.load(path).policy.actions) == [("1/3", "[1, 2]", "inf", (4, "b'x'")), (5,)]


def test_a_sparse_joint_policy_stays_small(path):
    table = np.zeros((1000, 1000))
    table[3, 4] = table[999, 0] = 0.5
    sample_result(policy=ep.JointPolicy(table)).save(path)
    assert path.stat().st_size < 2000
    assert np.array_equal(ep.load(path).policy.to_array(), table)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_redirected_by_a_windows_shell_load(path, encoding):
    path.write_text(to_json(sample_result()), encoding=encoding, newline="\r\n")
    assert_same(ep.load(path), sample_result())


def test_a_count_that_another_tool_wrote_as_a_float_loads(path):
    path.write_text(to_json(sample_result()).replace('"calls": 12345', '"calls": 1e+05'))
    assert repr(ep.load(path).calls) == "100000"


def test_a_failed_save_leaves_the_old_file_and_no_litter(path, monkeypatch):
    def fail(descriptor):
        raise OSError(28, "No space left on device")

    path.write_text("old")
    monkeypatch.setattr(os, "fsync", fail)
    with pytest.raises(ep.InputError, match="No space left"):
        sample_result().save(path)
    assert path.read_text() == "old"
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX links and permissions")
def test_saving_keeps_links_and_permissions(path):
    path.touch(mode=0o600)
    link = path.with_name("latest.json")
    link.symlink_to(path)
    sample_result().save(link)
    assert link.is_symlink()
    assert path.stat().st_mode & 0o777 == 0o600
    assert ep.load(path).calls == 12_345


def test_a_destination_is_checked_without_a_trace(tmp_path):
    check_writable(tmp_path / "new.json")
    assert not list(tmp_path.iterdir())
    for destination, cause in [
        (tmp_path, "it is a folder"),
        (tmp_path / "missing" / "new.json", "no folder"),
        (tmp_path / ("x" * 300), "too long"),
        (3, "path of a file"),
    ]:
        with pytest.raises(ep.InputError, match=cause):
            check_writable(destination)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot read"),
        (b"", "not JSON"),
        (b"\x80\x04pickle", "not JSON"),
        (b"[" * 100_000, "not JSON"),
        (to_json(sample_result()).encode()[:300], "damaged"),
        (b"[1, 2]", "not a saved result"),
        (b'{"calls": 3}', "not a saved result"),
        (b'{"format": "equiprobe result", "format_version": 99}', "version 99.*upgrade"),
        (b'{"format": "equiprobe result", "format_version": 1}', "policy is missing"),
    ],
    ids=range(9),
)
def test_other_files_are_refused(path, content, cause):
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ep.InputError, match=cause):
        ep.load(path)


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ('"format_version": 1', '"format_version": "1"', "format_version"),
        ('"certified": true', '"certified": "no"', "certified: expected `bool`"),
        ('"status": "certified"', '"status": []', "status: expected"),
        ('"gap_bound": 0.04321', '"gap_bound": NaN', "gap_bound.*finite"),
        ('"gap_bound": 0.04321', '"gap_bound": 0.5', "above its epsilon"),
        ('"epsilon": 0.05', '"epsilon": 1' + "0" * 400, "epsilon: number out of range"),
        ('"calls": 12345', '"calls": -1', "calls"),
        (str(2**100 + 1), "1.2676506002282294e+30", "seed: .*all its digits"),
        ("[0.25, 0.75]", "[0.25]", "values: expected a list of 2"),
        ('"player": 1', '"player": 2', "a player below 2"),
        ('"kind": "joint"', '"kind": "other"', "kind"),
        ("[[0, 1], [1, 0]]", "[[0, 1], [2, 0]]", "action indices below"),
        ("[[0, 1], [1, 0]]", "[[0, 1], [-1, 0]]", "support"),
        ("[[0, 1], [1, 0]]", "[[0, 1], [0, 1]]", "sum to 1"),
        ("[true, 0.5]", "1000000000000", "over the limit"),
        ("[true, 0.5]", "[true, {}]", "an action"),
        ('"deviation": ', '"way": ', r"deviation_gains\[0\]: .*missing.*deviation"),
    ],
    ids=range(17),
)
def test_damage_is_named(path, old, new, cause):
    text = to_json(sample_result(policy=JOINT))
    assert old in text
    path.write_text(text.replace(old, new))
    with pytest.raises(ep.InputError, match=f"result.json is damaged: .*{cause}"):
        ep.load(path)
