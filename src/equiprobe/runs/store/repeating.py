"""Makes stored calls again, with their seeds."""

import json
import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from equiprobe.core.actions import ActionSets
from equiprobe.core.results import Progress, Result, Status
from equiprobe.core.sampled import SampledGame
from equiprobe.core.validation import as_floats
from equiprobe.engine.method import Goal
from equiprobe.engine.rounds import Batch, Request
from equiprobe.families.concave.game import SampledConcaveGame
from equiprobe.families.linear.game import SampledLinearGame
from equiprobe.families.markov.episodes import Episode, EpisodePlan, Situation
from equiprobe.families.markov.game import SampledMarkovGame
from equiprobe.families.symmetric.game import SampledSymmetricGame
from equiprobe.runs.calls import Call, Simulator
from equiprobe.runs.loop import run
from equiprobe.runs.plain import frozen, to_text
from equiprobe.runs.store.certified import Settled
from equiprobe.runs.store.encoding import Codec
from equiprobe.runs.store.records import Row
from equiprobe.theory.classes.game import SampledClass
from equiprobe.theory.monitoring.game import SampledMonitoring, as_symbol

# Rewards that differ by this share of epsilon are the same: two computers may round differently.
NEGLIGIBLE = 1e-6


class Calling(NamedTuple):
    """How a run calls its simulator: the arguments of `run` that follow the dispatcher."""

    simulator: Simulator
    batched: bool
    progress: Callable[[Progress], object] | None
    executor: Executor | None
    retries: int


class Step(NamedTuple):
    """A call, or one step of an episode: where it was played, what it paid and what it showed."""

    place: tuple[Any, ...]
    rewards: tuple[float, ...] = ()
    shown: Any = None


Outcome = tuple[Step, ...]


class Repeater:
    """For one game, of any kind.

    Args:
        blank: The result of a run that ends while it repeats calls.
    """

    def __init__(
        self, game: object, actions: ActionSets, calling: Calling, goal: Goal, blank: Result
    ) -> None:
        self._game, self._actions, self._codec = game, actions, Codec(actions)
        self._calling, self._goal, self._blank = calling, goal, blank
        self.batched = calling.batched
        self._places = [
            {self._codec.played(action): place for place, action in enumerate(own)}
            for own in actions
        ]

    def fresh(self, calls: Sequence[Sequence[Row]]) -> list[list[Outcome]]:
        """What each call, a sample or a whole batch, gives now. Empty where it makes no sense."""
        repeats = _Repeats(list(map(self._call, calls)), self._blank, self._goal)
        run(repeats, *self._calling)
        if not repeats.done:
            raise KeyboardInterrupt
        return [self._read(rows, repeats.returned[n]) for n, rows in enumerate(calls)]

    def stored(self, row: Row) -> Outcome:
        """What a call gave at first."""
        return self._outcome(row, frozen(json.loads(row.observed)))

    def can_play(self, played: str | None) -> bool:
        """Whether the game has all the actions of a stored profile."""
        if not isinstance(self._game, SampledGame | SampledLinearGame):
            return True
        return None not in self._indices(played)

    def _call(self, rows: Sequence[Row]) -> tuple[Any, int]:
        game, first = self._game, rows[0]
        if isinstance(game, SampledMarkovGame):
            episode = Episode(*frozen(json.loads(first.observed)))
            return _Script(episode, self._actions.shape), first.seed
        if isinstance(game, SampledMonitoring | SampledClass) and first.played in self._places[0]:
            return self._actions[0][self._places[0][first.played]], first.seed
        if isinstance(game, SampledSymmetricGame | SampledConcaveGame):
            profiles = [frozen(json.loads(row.played or "")) for row in rows]
            if not self.batched:
                return profiles[0], first.seed
            if isinstance(game, SampledSymmetricGame):
                return np.array(profiles), first.seed
            return game.batch(np.array(list(map(game.row, profiles)))), first.seed
        indices = np.array([self._indices(row.played) for row in rows])
        if self.batched:
            return self._actions.batch(indices), first.seed
        return self._actions.profiles(indices)[0], first.seed

    def _indices(self, played: str | None) -> list[int | None]:
        return list(map(dict.get, self._places, map(to_text, json.loads(played or ""))))

    def _read(self, rows: Sequence[Row], returned: Any) -> list[Outcome]:
        try:
            parts = as_floats(returned, "rewards") if self.batched else [returned]
            fresh = [self._outcome(*pair) for pair in zip(rows, parts, strict=True)]
        except (TypeError, ValueError):
            return []
        pairs = zip(map(self.stored, rows), fresh, strict=True)
        return [old if self._is_same(old, new) else new for old, new in pairs]

    def _is_same(self, old: Outcome, new: Outcome) -> bool:
        is_close = partial(math.isclose, rel_tol=1e-12, abs_tol=NEGLIGIBLE * self._goal.epsilon)
        return len(old) == len(new) and all(
            (one.place, one.shown) == (other.place, other.shown)
            and all(map(is_close, one.rewards, other.rewards))
            for one, other in zip(old, new, strict=True)
        )

    def _outcome(self, row: Row, value: Any) -> Outcome:
        if isinstance(self._game, SampledMarkovGame):
            return tuple(_steps(Episode(*value)))
        if isinstance(self._game, SampledMonitoring | SampledClass):
            return (Step((row.played,), shown=as_symbol(value, "the outcome")),)
        place = tuple(map(to_text, played := json.loads(row.played or "")))
        rewards = as_floats(value, "rewards").reshape(len(place))
        if isinstance(self._game, SampledSymmetricGame):
            rewards = np.where(played, rewards, 0.0)
        return (Step(place, tuple(rewards.tolist())),)


def _steps(episode: Episode) -> Iterator[Step]:
    situations = [*zip(episode.states, episode.legal, strict=True), None]
    yield Step((), shown=situations[0])
    for h, (actions, rewards) in enumerate(zip(episode.actions, episode.rewards, strict=True)):
        yield Step((*actions, h, situations[h]), rewards, situations[h + 1])


class _Script(EpisodePlan):
    """Plays the actions of an earlier episode, for as long as it meets the same situations."""

    def __init__(self, episode: Episode, shape: tuple[int, ...]) -> None:
        situations = zip(episode.states, episode.legal, strict=True)
        self._actions = dict(zip(enumerate(situations), episode.actions, strict=True))
        self._first = (0,) * len(shape)

    def choose(self, step: int, situation: Situation, draw: float) -> tuple[int, ...]:
        first = self._first if situation[1] is None else tuple(own[0] for own in situation[1])
        return self._actions.get((step, situation), first)


class _Repeats(Settled):
    """Hands out some calls, each a simulator's input and a seed, and collects what they return."""

    def __init__(self, calls: list[tuple[Any, int]], blank: Result, goal: Goal) -> None:
        super().__init__(blank, goal)
        self.returned: dict[int, Any] = {}
        self._count, self._waiting = len(calls), (Call(n, *own) for n, own in enumerate(calls))

    @property
    def done(self) -> bool:
        return len(self.returned) == self._count

    def ask(self, limit: int | None = None) -> list[Request]:
        return [Request(*call[:3]) for call in islice(self._waiting, limit)]

    def ask_batch(self) -> Batch | None:
        return next((Batch(*call[:3]) for call in self._waiting), None)

    def accept(self, first_id: int, returned: Any, batch_size: int | None) -> None:
        # A simulator may fill one array again and again.
        self.returned[first_id] = deepcopy(returned)

    def result_if_stopped(self, status: Status) -> Result:
        return replace(super().result_if_stopped(status), status=status)
