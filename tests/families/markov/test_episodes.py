import numpy as np
import pytest

import equiprobe as ep
from equiprobe.families.markov.episodes import EpisodePlan


def episode(done, rewards=(0, 0), reward_range=(0, 1)):
    game = ep.SampledMarkovGame(
        lambda rng: 0, lambda *_: (0, rewards, done), [2, 2], 3, reward_range
    )
    return game.play(EpisodePlan([], [], (2, 2)), np.random.default_rng(0))


@pytest.mark.parametrize("flag", [False, True])
@pytest.mark.parametrize(
    "form",
    [
        int,
        np.bool_,
        np.float32,
        lambda flag: [flag, flag],
        lambda flag: np.full((2, 1), flag),
        lambda flag: {"a": flag, "b": flag},
        lambda flag: {"a": True, "b": False, "__all__": flag},
    ],
)
def test_done_is_read_as_meant(form, flag):
    assert len(episode(form(flag)).states) == (1 if flag else 3)


@pytest.mark.parametrize("done", [[True, False], {"a": False, "b": True}, np.array([0, 1])])
def test_flags_that_disagree_are_refused(done):
    with pytest.raises(ep.InputError, match=r"at step 0.*any\(\.\.\.\).*all\(\.\.\.\)"):
        episode(done)


@pytest.mark.parametrize("done", ["False", "", ["no", "no"], {}, 0.5, np.nan, {False}, [2, 3], any])
def test_what_is_no_flag_is_refused(done):
    with pytest.raises(ep.InputError, match="done must be True or False"):
        episode(done)


def test_rounding_past_the_range_is_undone():
    assert episode(True, (0.1 + 0.2, 0.3 - 0.1 - 0.2), (0, 0.3)).rewards == ((0.3, 0),)
