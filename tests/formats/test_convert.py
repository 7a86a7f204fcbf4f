import sys
from itertools import product

import numpy as np
import pytest

import equiprobe as ep
from equiprobe import convert


def random_game(*shape):
    payoffs = (
        np.random.default_rng(0).normal(size=(len(shape), *shape))
        * 10.0 ** np.arange(-6, 25, 10)[: shape[-1]]
    )
    return ep.NormalFormGame(payoffs, [[f'é "{i}" a\\b' for i in range(n)] for n in shape])


def test_nashpy():
    nashpy = pytest.importorskip("nashpy")
    sexes = ep.NormalFormGame([[[3, 0], [0, 2]], [[2, 0], [0, 3]]])
    found = list(convert.to_nashpy(sexes).support_enumeration())
    assert len(found) == 3
    assert all(ep.gap(sexes, mixtures) < 1e-12 for mixtures in found)
    assert convert.from_nashpy(nashpy.Game([[1, 2]])).payoffs.tolist() == [[[1, 2]], [[-1, -2]]]
    with pytest.raises(ep.InputError, match="two players, not 3"):
        convert.to_nashpy(random_game(2, 2, 2))
    with pytest.raises(ep.InputError, match=r"expected a nashpy\.Game"):
        convert.from_nashpy(sexes)


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 4)])
def test_openspiel_plays_the_same_game(shape, tmp_path):
    pyspiel = pytest.importorskip("pyspiel")
    game = random_game(*shape)
    theirs = convert.to_openspiel(game)
    for profile in product(*map(range, shape)):
        state = theirs.new_initial_state()
        state.apply_actions(profile)
        assert state.returns() == game.payoffs[:, *profile].tolist()
    again = convert.from_openspiel(theirs)
    assert np.array_equal(again.payoffs, game.payoffs)
    assert again.actions == game.actions
    ep.write_game(ep.NormalFormGame(game.payoffs), tmp_path / "g.nfg")
    loaded = pyspiel.load_nfg_game((tmp_path / "g.nfg").read_text())
    assert np.array_equal(convert.from_openspiel(loaded).payoffs, game.payoffs)


def test_openspiels_own_games(tmp_path):
    pyspiel = pytest.importorskip("pyspiel")
    for name in ["matrix_rps", "matching_pennies_3p", "blotto(coins=4,fields=2,players=3)"]:
        theirs = pyspiel.load_game(name)
        (tmp_path / "g.nfg").write_text(pyspiel.game_to_nfg_string(theirs))
        exported = ep.read_game(tmp_path / "g.nfg")
        assert convert.from_openspiel(theirs).payoffs == pytest.approx(exported.payoffs)
    poker = pyspiel.load_game("kuhn_poker")
    with pytest.raises(ep.InputError, match="extensive_to_tensor_game"):
        convert.from_openspiel(poker)
    table = convert.from_openspiel(pyspiel.extensive_to_matrix_game(poker))
    assert ep.solve(table).values[0] == pytest.approx(-1 / 18)


@pytest.mark.parametrize("shape", [(2, 3), (2, 3, 4)])
def test_gambit_holds_the_same_game(shape):
    pytest.importorskip("pygambit")
    game = random_game(*shape)
    theirs = convert.to_pygambit(game)
    assert np.array_equal(np.array(theirs.to_arrays(), float), game.payoffs)
    again = convert.from_pygambit(theirs)
    assert np.array_equal(again.payoffs, game.payoffs)
    assert (again.actions, again.players) == (game.actions, game.players)


def test_gambit_reads_the_public_files_the_same_way(public_data):
    pygambit = pytest.importorskip("pygambit")
    for path in sorted((public_data / "gambit").rglob("*.nfg")):
        expected = np.array(pygambit.read_nfg(str(path)).to_arrays(), float)
        assert np.array_equal(ep.read_game(path).payoffs, expected)
    ugly = ep.read_game(public_data / "egtaonline" / "ugly.nfg")
    assert convert.from_pygambit(convert.to_pygambit(ugly)).players[0] == 'player "1"'


def test_a_gambit_tree_gives_its_strategic_form(tmp_path):
    pygambit = pytest.importorskip("pygambit")
    (tmp_path / "entry.efg").write_text(
        'EFG 2 R "" { "entrant" "firm" } ""\n'
        'p "" 1 1 "" { "out" "in" } 0\nt "" 1 "a" { 0, 2 }\n'
        'p "" 2 1 "" { "fight" "share" } 0\nt "" 2 "b" { -1, -1 }\nt "" 3 "c" { 1/2, 1 }\n'
    )
    game = convert.from_pygambit(pygambit.read_efg(str(tmp_path / "entry.efg")))
    assert game.payoffs.tolist() == [[[0, 0], [-1, 0.5]], [[2, 2], [-1, 1]]]


def test_a_missing_library_is_named(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspiel", None)
    with pytest.raises(ImportError, match="pip install open-spiel"):
        convert.to_openspiel(random_game(2, 2))
