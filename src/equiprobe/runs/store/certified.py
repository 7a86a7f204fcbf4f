"""A leg's certified result, kept so that a release with another learner need not earn it again."""

import json
from contextlib import suppress
from dataclasses import replace
from typing import cast

from equiprobe.errors import InputError
from equiprobe.games import MarkovPolicy, SampledMarkovGame
from equiprobe.learners import Dispatcher, Goal, Method
from equiprobe.results import Progress, Result, Status, to_json
from equiprobe.results.reading import from_record
from equiprobe.runs.store.database import Database
from equiprobe.runs.store.identity import has_episodes
from equiprobe.runs.store.records import Leg


def keep_result(database: Database, leg: Leg, result: Result) -> None:
    """Keep a result if it loads back whole. The samples come first, so a full disk is no error."""
    result = replace(result, store_note=None)
    with suppress(InputError):
        if not result.certified or (text := to_json(result)) == database.result(leg.number):
            return
        # Actions that are objects load as text.
        if _loaded(text, database).policy.actions == result.policy.actions:
            database.save_result(leg.number, text)


def recall(database: Database, leg: Leg, game: object, epsilon: float) -> Result | None:
    """The leg's kept result, if it meets epsilon and its proof still stands."""
    text = database.result(leg.number)
    # Release 0.2.0 bounded too few deviations of a Markov CCE, and never tested a state's key.
    if text is None or (leg.edition < 1 and has_episodes(leg.game)):
        return None
    if (result := _loaded(text, database)).gap_bound > epsilon:
        return None
    if isinstance(result.policy, MarkovPolicy) and isinstance(game, SampledMarkovGame):
        result = replace(result, policy=result.policy.for_game(game))
    return replace(result, epsilon=epsilon, calls=database.calls)


def _loaded(text: str, database: Database) -> Result:
    return cast(Result, from_record(json.loads(text), f"a result in the store {database.name}"))


class _Verdict:
    """As much of a method as is needed once there is a verdict."""

    verdict, calls_left = Status.CERTIFIED, 0

    def __init__(self, result: Result) -> None:
        self._result, self.gap_bound = result, result.gap_bound

    def result(self, calls: int, status: Status) -> Result:
        return self._result


class Settled(Dispatcher):
    """A run that is over already."""

    def __init__(self, result: Result, goal: Goal) -> None:
        super().__init__(cast(Method, _Verdict(result)), goal)
        self._progress = Progress(result.calls, result.gap_bound, result.epsilon, result.calls_left)

    def progress(self) -> Progress:
        return self._progress

    def result_if_stopped(self, status: Status) -> Result:
        return self._method.result(0, status)
