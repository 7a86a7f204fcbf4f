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
from equiprobe.runs.store.records import Leg


def keep_result(database: Database, leg: Leg, result: Result) -> None:
    """Keep a result if it loads back whole. The samples come first, so a full disk is no error."""
    with suppress(InputError):
        if not result.certified or (text := to_json(result)) == database.result(leg.number):
            return
        # Actions that are objects load as text.
        if _loaded(text, database).policy.actions == result.policy.actions:
            database.save_result(leg.number, text)


def recall(database: Database, leg: Leg, game: object, goal: Goal) -> Dispatcher | None:
    """A run that is over already, if the leg's result meets the goal. It closes the store."""
    text = database.result(leg.number)
    if text is None or (result := _loaded(text, database)).gap_bound > goal.epsilon:
        return None
    if isinstance(result.policy, MarkovPolicy) and isinstance(game, SampledMarkovGame):
        result = replace(result, policy=result.policy.for_game(game))
    database.close()
    result = replace(result, epsilon=goal.epsilon, calls=database.calls)
    return _Recalled(result, goal)


def _loaded(text: str, database: Database) -> Result:
    return cast(Result, from_record(json.loads(text), f"a result in the store {database.name}"))


class _Settled:
    """As much of a method as is needed once there is a verdict."""

    verdict, calls_left = Status.CERTIFIED, 0

    def __init__(self, result: Result) -> None:
        self._result, self.gap_bound = result, result.gap_bound

    def result(self, calls: int, status: Status) -> Result:
        return self._result


class _Recalled(Dispatcher):
    def __init__(self, result: Result, goal: Goal) -> None:
        super().__init__(cast(Method, _Settled(result)), goal)
        self._progress = Progress(result.calls, result.gap_bound, result.epsilon, 0)

    def progress(self) -> Progress:
        return self._progress
