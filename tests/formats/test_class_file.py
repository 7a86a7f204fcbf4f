import json
from pathlib import Path

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.formats import class_file

VERSION_1 = Path(__file__).parent / "version_1"
TEXT = (VERSION_1 / "hidden.json").read_text(encoding="utf-8")


def test_version_1_stays_readable():
    hidden, games = (ep.read_class(VERSION_1 / name) for name in ("hidden.json", "games.json"))
    assert (hidden.names, hidden.decisions) == (("thrifty", "généreux"), ("low", "high"))
    assert (hidden.values[1, 1], hidden.observations[1, 1, 1]) == (1.4, 0.7)
    assert (games.players, games.decision(2)) == (("kicker", "keeper"), ("right", 0))
    assert games.observations[0, 0, 0] == pytest.approx([0.24, 0.36, 0.16, 0.24])


@pytest.mark.parametrize(
    "models",
    [
        ep.ModelClass.bernoulli(np.random.default_rng(0).random((3, 2)), [(1, "a"), 2.5]),
        ep.ModelClass.bernoulli([[0.1, 0.2]]),
        ep.GameClass.bernoulli(np.random.default_rng(0).random((2, 2, 2, 3)), [["x", "y"], 3]),
    ],
)
def test_a_class_comes_back_exactly(models, tmp_path):
    ep.write_class(models, tmp_path / "class.json")
    read = ep.read_class(tmp_path / "class.json")
    assert type(read) is type(models)
    assert np.array_equal(read.observations, models.observations)
    assert np.array_equal(read.payoffs, models.payoffs)
    for field in ("actions", "players", "names", "outcomes"):
        assert getattr(read, field) == getattr(models, field)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(encoding, tmp_path):
    (tmp_path / "class.json").write_text(TEXT, encoding=encoding, newline="\r\n")
    assert ep.read_class(tmp_path / "class.json").names[1] == "généreux"


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"format": "other"}, "is not a model class"),
        ({"format_version": 2}, "upgrade equiprobe"),
        ({"format_version": None}, '"format_version" must be a whole number'),
        ({"payoffs": []}, 'either "values"'),
        ({"name": []}, "unknown key 'name'"),
        ({"names": {"a": 1, "b": 2}}, "names: expected `array`"),
        ({"observations": "bernoulli"}, 'without "outcomes"'),
        ({"values": [[0.8, None], [0.9, 1.4]]}, r"values\[0, 1\] is nan"),
        ({"values": [[0.8, "0,2"], [0.9, 1.4]]}, r"values\[0, 1\] is '0,2'"),
        ({"observations": [[[1, 0]] * 2, [[1, 0], [1, 1]]]}, r"observations\[1, 1\] sums to 2"),
    ],
)
def test_faults_name_the_file_and_the_cause(changes, message, tmp_path):
    (tmp_path / "class.json").write_text(json.dumps(json.loads(TEXT) | changes))
    with pytest.raises(ep.InputError, match=rf"class\.json.*{message}"):
        ep.read_class(tmp_path / "class.json")


def test_files_that_cannot_be_read(tmp_path, monkeypatch):
    with pytest.raises(ep.InputError, match="cannot read"):
        ep.read_class(tmp_path / "absent.json")
    (tmp_path / "cut.json").write_text(TEXT[:80], encoding="utf-8")
    with pytest.raises(ep.InputError, match=r"not JSON.*line 4"):
        ep.read_class(tmp_path / "cut.json")
    monkeypatch.setattr(class_file, "MAX_FILE_BYTES", 10)
    with pytest.raises(ep.InputError, match="over the limit"):
        ep.read_class(tmp_path / "cut.json")
