import pickle
import random
import sys

import pytest

from equiprobe.cli.game_argument import find_game


def test_a_file_may_import_neighbours_and_define_dataclasses(write, tmp_path):
    write("my games/neighbour.py", "ACTIONS = [2, 3]")
    (tmp_path / "my games" / "duel.py").write_text(
        "from __future__ import annotations\n"
        "import dataclasses, equiprobe as ep, neighbour\n"
        "@dataclasses.dataclass\n"
        "class Play:\n"
        "    prize: float\n"
        "    def __call__(self, profile, rng): return self.prize, 0\n"
        "def make(prize=0.5): return ep.SampledGame(Play(prize), neighbour.ACTIONS, (0, 1))\n"
        "if __name__ == '__main__': raise SystemExit\n"
    )
    game = pickle.loads(pickle.dumps(find_game("my games/duel.py:make")))
    assert game.actions.shape == (2, 3)
    assert game.play((0, 0), None) == (0.5, 0)


def test_a_file_named_like_a_loaded_module_does_not_replace_it(write):
    write("random.py", "game = ep.catalog.chicken()")
    assert find_game("random.py:game").actions.shape == (2, 2)
    assert sys.modules["random"] is random


@pytest.mark.parametrize(
    ("argument", "source", "cause"),
    [
        ("bloto", "", "choose from blotto"),
        ("mine.py", "", "mine.py:game"),
        ("other.py:game", "", "no file 'other.py'"),
        ("mine.py:gam", "game = ep.catalog.chicken()", "no 'gam'; its games are: game"),
        ("mine.py:game", "game = 3", "of type int"),
        ("mine.py:game", "def game(): pass", "of type NoneType"),
        ("mine.py:play", "def play(profile, rng): pass", "takes arguments"),
        ("mine.py:game", "def game(:", "SyntaxError"),
        ("mine.py:game", "import absent", "mine.py, line 2: ModuleNotFoundError"),
        ("mine.py:game", "def game():\n    1 / 0", "line 3: ZeroDivisionError"),
        ("mine.py:game", "game = ep.SampledGame(print, [2, 0], (0, 1))", "line 2: player 1 has no"),
        ("mine.py:game", "raise SystemExit(0)", "exited while it was loaded"),
        ("mine.py:game", "raise ValueError('\\x1b[2J')", "ValueError: \\x1b[2J"),
    ],
)
def test_a_game_that_cannot_be_had_is_bad_input(learn, write, argument, source, cause):
    write("mine.py", source)
    run = learn(argument)
    assert (run.exit_code, run.stdout) == (2, "")
    assert cause in run.stderr
    assert run.stderr.count("\n") == 1
