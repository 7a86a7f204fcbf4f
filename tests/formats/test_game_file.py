import io
import json
import random
import zipfile
from pathlib import Path

import numpy as np
import pytest

import equiprobe as ep
from equiprobe.formats import game_file

PAYOFFS = np.random.default_rng(0).normal(size=(3, 2, 3, 4))
GAME = ep.NormalFormGame(PAYOFFS, [["a", "é"], [(0, 1), 2.5, None], 4], players=["x", "y", "z"])


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("name", ["g.nfg", "g.npy", "g.npz", "G.NPZ"])
@pytest.mark.parametrize("payoffs", [PAYOFFS, np.array([[1.0, 2.0, 3.0]])])
def test_payoffs_read_back_bit_for_bit(name, payoffs):
    ep.write_game(ep.NormalFormGame(payoffs), name)
    game = ep.read_game(name)
    assert np.array_equal(game.payoffs, payoffs)
    assert game.actions.unnamed


def test_an_archive_keeps_the_names_and_opens_in_numpy():
    ep.write_game(GAME, "g.npz")
    game = ep.read_game("g.npz")
    assert (game.actions, game.players) == (GAME.actions, GAME.players)
    with np.load("g.npz") as archive:
        assert np.array_equal(archive["payoffs"], PAYOFFS)


def test_an_archive_of_version_1_opens():
    game = ep.read_game(Path(__file__).parent / "version_1" / "game.npz")
    assert game.payoffs.tolist() == [[[1, 2]], [[3, 4]]]
    assert (game.players, list(game.actions)) == (("Zoë", "Bo"), [(("a", 1),), range(2)])


def test_a_matrix_is_a_zero_sum_game_even_if_unsigned():
    np.save("g.npy", np.asfortranarray([[1, 2], [3, 0]], np.uint8))
    assert ep.read_game("g.npy").payoffs.tolist() == [[[1, 2], [3, 0]], [[-1, -2], [-3, 0]]]


def test_archives_as_users_save_them():
    np.savez_compressed("one.npz", anything=PAYOFFS)
    np.savez("extra.npz", notes=np.array([{}]), payoffs=PAYOFFS)
    np.savez("unnamed.npz", *PAYOFFS)
    np.savez("named.npz", c=PAYOFFS[0], b=PAYOFFS[1], a=PAYOFFS[2])
    for name in ["one", "extra", "unnamed", "named"]:
        assert np.array_equal(ep.read_game(f"{name}.npz").payoffs, PAYOFFS)
    assert ep.read_game("named.npz").players == ("c", "b", "a")


@pytest.mark.parametrize(("name", "gap"), [("g.csv", ","), ("g.tsv", "\t"), ("g.TXT", " ")])
def test_a_matrix_in_text_is_the_same_game(name, gap):
    np.savetxt(name, PAYOFFS[0, 0], delimiter=gap)
    np.save("g.npy", PAYOFFS[0, 0])
    assert np.array_equal(ep.read_game(name).payoffs, ep.read_game("g.npy").payoffs)


@pytest.mark.parametrize("suffix", game_file.READERS)
def test_an_error_names_the_file_once(suffix):
    Path(f"faulty{suffix}").write_text("no game")
    with pytest.raises(ep.InputError) as error:
        ep.read_game(f"faulty{suffix}")
    assert str(error.value).count(f"faulty{suffix}") == 1


class Trap:
    def __reduce__(self):
        return Path.touch, (Path("sprung"),)


@pytest.mark.parametrize(("name", "save"), [("g.npy", np.save), ("g.npz", np.savez)])
def test_a_pickle_is_never_run(name, save):
    save(name, np.array([Trap()]))
    with pytest.raises(ep.InputError, match="pickled objects"):
        ep.read_game(name)
    assert not Path("sprung").exists()


def test_an_enormous_array_is_refused_by_its_header():
    header = io.BytesIO()
    claim = {"descr": "<f8", "fortran_order": False, "shape": (2, 10**6, 10**6)}
    np.lib.format.write_array_header_1_0(header, claim)
    Path("g.npy").write_bytes(header.getvalue())
    with zipfile.ZipFile("g.npz", "w") as archive:
        archive.write("g.npy")
    for name in ["g.npy", "g.npz"]:
        with pytest.raises(ep.InputError, match="over the limit"):
            ep.read_game(name)


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({}, "found no array"),
        ({"a": np.eye(2), "b": np.eye(3)}, r"found a \(2, 2\), b \(3, 3\)"),
        ({"a": np.zeros((3, 3, 2))}, "players first"),
        ({"a": np.array([["x"]])}, "real numbers"),
        ({"payoffs": PAYOFFS, "equiprobe": "[1]"}, "damaged"),
        ({"payoffs": PAYOFFS, "equiprobe": json.dumps({"format_version": 2})}, "upgrade"),
    ],
)
def test_a_fault_in_an_archive_is_named(arrays, message):
    np.savez("g.npz", **arrays)
    with pytest.raises(ep.InputError, match=rf"g\.npz: .*{message}"):
        ep.read_game("g.npz")


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", ["g.npy", "g.npz"])
def test_a_damaged_file_gives_a_game_or_a_clear_error(name):
    ep.write_game(ep.NormalFormGame(np.ones((2, 2, 2))), name)
    whole, rng, refused = Path(name).read_bytes(), random.Random(0), 0
    for _ in range(500):
        start = rng.randrange(len(whole))
        Path(name).write_bytes(whole[:start] + rng.randbytes(1) + whole[start + 1 :])
        try:
            assert len(ep.read_game(name).players) == 2
        except ep.InputError:
            refused += 1
    assert refused > 200


def test_paths_that_cannot_be_used(monkeypatch):
    Path("folder.nfg").mkdir()
    Path("large.nfg").write_text("NFG 1 R")
    monkeypatch.setattr(game_file, "MAX_FILE_BYTES", 5)
    for name, message in [
        ("missing.nfg", "cannot read missing.nfg"),
        ("folder.nfg", "a folder"),
        ("large.nfg", "over the limit of 5 bytes"),
        ("game.pkl", r"must end in \.nfg"),
    ]:
        with pytest.raises(ep.InputError, match=message):
            ep.read_game(name)
    with pytest.raises(ep.InputError, match=r"must end in \.nfg, \.npy, \.npz"):
        ep.write_game(GAME, "game.csv")
    with pytest.raises(ep.InputError, match="takes a NormalFormGame"):
        ep.write_game(ep.catalog.chicken(), "game.nfg")
