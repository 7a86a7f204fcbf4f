"""A Markov game that can only be played, one episode at a time."""

import reprlib
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from equiprobe.arrays import Floats
from equiprobe.core.actions import ActionSets, ActionsLike, Profile
from equiprobe.core.errors import InputError
from equiprobe.core.sampled import SampledGame
from equiprobe.core.validation import as_count, as_range, explains_options, with_rounding
from equiprobe.families.markov.episodes import (
    Episode,
    EpisodeError,
    EpisodePlan,
    Legal,
    Situation,
    as_key,
    is_over,
)

# A learner keeps a model of every step, with a row over all the profiles for each state.
MAX_HORIZON = 10_000
MAX_PROFILES = 100_000

Reset = Callable[[np.random.Generator], Any]
Step = Callable[[int, Any, Profile, np.random.Generator], tuple[Any, ArrayLike, bool]]


class SampledMarkovGame:
    """A simulator with state, in which all the players move at once and see the whole state.

    Args:
        reset: `reset(rng)` returns the first state.
        step: `step(h, state, profile, rng)` returns `(state, rewards, done)`. The step h counts
            from 0, and the state is always the one returned last. `done` is one flag, or a list or
            dict of the players' flags, which must agree unless an entry "__all__" decides.
        actions: Per player, a list of actions or a count.
        horizon: The most steps in an episode.
        reward_range: (low, high) for the reward of one step, or one such pair per player.
        return_range: The same for the sum over an episode. It saves episodes where it is narrower
            than the horizon times `reward_range`.
        legal_actions: `legal_actions(h, state)` returns a list of actions for each player.
        state_key: Turns a state into integers, strings or tuples of them. Two states with one key
            must behave alike from then on.
        constant_sum: The rewards of every step add up to this.
        players: The players' names.
        version: Names the simulator's revision; it is recorded in results.

    Attributes:
        stage: What is declared of a single step, as a game without a simulator.
        origin: For a game adapted from another library, its name and parameters there.
    """

    origin: str | None = None

    @explains_options()
    def __init__(
        self,
        reset: Reset,
        step: Step,
        actions: ActionsLike,
        horizon: int,
        reward_range: ArrayLike,
        *,
        return_range: ArrayLike | None = None,
        legal_actions: Callable[[int, Any], Iterable[Iterable[Any]]] | None = None,
        state_key: Callable[[Any], Any] | None = None,
        constant_sum: float | None = None,
        players: Iterable[str] | None = None,
        version: str | None = None,
    ) -> None:
        optional = {"legal_actions(h, state)": legal_actions, "state_key(state)": state_key}
        functions = {name: value for name, value in optional.items() if value is not None}
        for name, value in {
            "reset(rng)": reset,
            "step(h, state, profile, rng)": step,
            **functions,
        }.items():
            if not callable(value):
                raise InputError(f"expected a function {name}, not {value!r}")
        if reward_range is None:
            raise InputError("a Markov game needs reward_range=(low, high), for one step")
        self.reset, self.step = reset, step
        self.legal_actions, self.state_key = legal_actions, state_key
        self.stage = SampledGame(
            None, actions, reward_range, constant_sum=constant_sum, players=players, version=version
        )
        self.actions, self.players = self.stage.actions, self.stage.players
        self.reward_range, self.constant_sum = self.stage.limits, self.stage.constant_sum
        self.version = self.stage.version
        self._ends = np.hstack([self.reward_range, with_rounding(self.reward_range)]).tolist()
        self.horizon = as_count(horizon, "horizon")
        self.return_range = as_range(return_range, len(self.actions), "return_range")
        if self.horizon > MAX_HORIZON:
            raise InputError(f"a horizon of {self.horizon:,} is over the limit of {MAX_HORIZON:,}")
        if self.actions.cell_count > MAX_PROFILES:
            raise InputError(
                f"a step has {self.actions.cell_count:,} profiles, and the limit for a Markov "
                f"game is {MAX_PROFILES:,}"
            )

    @property
    def return_limits(self) -> Floats:
        """(K, 2): the least and the most that each player can earn in an episode."""
        limits = span_of_steps(self.reward_range, self.horizon)
        return (
            limits
            if self.return_range is None
            else np.clip(self.return_range, *limits.T[:, :, None])
        )

    def __repr__(self) -> str:
        return f"SampledMarkovGame({self.actions.shape_in_words}, {self.horizon} steps)"

    def play(self, plan: EpisodePlan, rng: np.random.Generator) -> Episode:
        """Play one episode. With ask and tell, the plan is a request's `profile`."""
        draws, state, steps = rng.random(self.horizon).tolist(), self.reset(rng), []
        for h, draw in enumerate(draws):
            situation = self.situation(h, state)
            chosen = plan.choose(h, situation, draw)
            profile = tuple(own[index] for own, index in zip(self.actions, chosen, strict=True))
            returned = self.step(h, state, profile, rng)
            try:
                state, rewards, done = returned
                steps.append((*situation, chosen, self._in_range(_as_rewards(rewards))))
                if is_over(done):
                    break
            except EpisodeError as error:
                raise EpisodeError(f"at step {h} and profile {profile}, {error}") from None
            except (TypeError, ValueError):
                raise EpisodeError(
                    f"at step {h}, state {situation[0]!r} and profile {profile}, step returned "
                    f"{reprlib.repr(returned)}; it must return (state, rewards, done), with one "
                    f"number for each player"
                ) from None
        return Episode(*zip(*steps, strict=True))

    def situation(self, h: int, state: Any) -> Situation:
        """A state's key, and the indices of its legal actions."""
        key = as_key(state if self.state_key is None else self.state_key(state))
        if self.legal_actions is None:
            return key, None
        returned = self.legal_actions(h, state)
        try:
            return key, _legal_indices(self.actions, returned)
        except (TypeError, ValueError) as error:
            raise EpisodeError(
                f"at step {h} and state {key!r}, legal_actions returned {reprlib.repr(returned)}; "
                f"it must return a list with at least one action for each player ({error})"
            ) from None

    def _in_range(self, rewards: tuple[float, ...]) -> tuple[float, ...]:
        """Undo rounding past the range. Any other fault is left for the episode's reader."""
        for player, (reward, (low, high, least, most)) in enumerate(
            zip(rewards, self._ends, strict=False)
        ):
            if not low <= reward <= high and least <= reward <= most:
                rewards = (*rewards[:player], min(max(reward, low), high), *rewards[player + 1 :])
        return rewards


def span_of_steps(one_step: Floats, steps: int) -> Floats:
    """The ranges (n, 2) of the sums of 1 to `steps` rewards, since an episode may end early."""
    ends = np.hstack([one_step, steps * one_step])
    return np.column_stack([ends.min(axis=1), ends.max(axis=1)])


def _as_rewards(rewards: Any) -> tuple[float, ...]:
    if isinstance(rewards, dict | str | set):
        raise TypeError
    return tuple(map(float, rewards)) if hasattr(rewards, "__len__") else (float(rewards),)


def _legal_indices(actions: ActionSets, returned: Iterable[Iterable[Any]]) -> Legal:
    legal = tuple(
        tuple(sorted({actions.index(player, action) for action in own}))
        for player, own in zip(range(len(actions)), returned, strict=True)
    )
    if not all(legal):
        raise ValueError("a player has none")
    return None if tuple(map(len, legal)) == actions.shape else legal
