"""Chooses the leg of a store that a run goes on with, or begins a new one."""

import hashlib
from collections.abc import Callable, Sequence
from dataclasses import replace
from importlib.metadata import version
from typing import NamedTuple

from equiprobe.concepts import Concept
from equiprobe.errors import AssumptionError
from equiprobe.games import ActionSets
from equiprobe.games.samples import Sample
from equiprobe.learners import Dispatcher, Goal, Method
from equiprobe.learners.method import Adjustable, Past
from equiprobe.results import Status
from equiprobe.results.writing import PathLike
from equiprobe.runs.plain import to_text
from equiprobe.runs.store.carrying import stored_samples
from equiprobe.runs.store.certified import recall
from equiprobe.runs.store.database import Database
from equiprobe.runs.store.encoding import Codec
from equiprobe.runs.store.identity import check_same_game, describe_game, rules_checksum
from equiprobe.runs.store.records import Leg, Objection
from equiprobe.runs.store.repeating import Calling
from equiprobe.runs.store.sitting import Sitting


class Task(NamedTuple):
    """What a run is asked to do.

    Attributes:
        make: The method, for a goal.
        method: Its name.
        any_seed: Whether the goal's seed was drawn, so that a stored one may take its place.
        calling: None for ask and tell, where only the user calls the simulator.
    """

    game: object
    actions: ActionSets
    batched: bool
    make: Callable[[Goal], Method]
    method: str
    goal: Goal
    any_seed: bool
    concept: Concept
    warm_start: Sequence[Sample]
    calling: Calling | None = None


def begin(task: Task, store: PathLike | None) -> Dispatcher:
    """The dispatcher of a run, which has gone through all that its store holds for it."""
    codec = Codec(task.actions)
    checksum = _checksum(task.warm_start, codec)
    if store is None:
        goal = replace(task.goal, past=Past(stream=_stream(0, checksum)))
        return Dispatcher(_warmed(task, goal), goal)
    # Bad options are refused before a file is made.
    probe = task.make(replace(task.goal))
    untouched = probe.result(0, Status.RUNNING)
    game = describe_game(task.game, task.actions, untouched) | {"batched": task.batched}
    options = {
        "concept": untouched.concept,
        "method": task.method,
        "purpose": str(probe.purpose),
        "delta": task.goal.delta,
        "warm_start": checksum,
    }
    if not task.concept.is_nash_on_products:
        options["rules"] = rules_checksum(task.concept, task.actions)
    new = Leg(0, version("equiprobe"), game, options, task.goal.seed, 0, {}, 0, 0)
    database = Database(store, writing=True)
    try:
        return _choose(task, new, isinstance(probe, Adjustable), database, codec)
    except BaseException:
        database.close()
        raise


def _choose(task: Task, new: Leg, adjustable: bool, database: Database, codec: Codec) -> Dispatcher:
    legs = database.legs()
    check_same_game(database.name, legs, new)
    audits = max((leg.audits for leg in legs), default=0)
    scouts = max((leg.scouts for leg in legs), default=0)
    wanted = task.goal.terms._replace(audits=audits, scouts=scouts)
    objectors = list(filter(database.is_contradicted, legs))
    mendable = [leg for leg in objectors if leg.objection and leg.objection.refused]
    for leg in reversed(mendable if objectors else legs):
        aims = {terms.epsilon for terms in leg.terms.values()}
        could_serve = adjustable or (len(aims) == 1 and min(aims) <= wanted.epsilon)
        # Another release may bet otherwise on the same samples, and so use a share twice.
        same_code = leg.release == new.release and leg.game == new.game
        if could_serve and same_code and _asks_the_same(leg, new, task.any_seed):
            sitting = _sit(task, leg, database, codec)
            if sitting.replay(task.batched) and sitting.go_on(wanted):
                return sitting
    if objectors and (objection := objectors[0].objection):
        raise _contradicted(database.name, objection)
    alike = [leg for leg in legs if _asks_the_same(leg, new, task.any_seed)]
    for leg in reversed(alike):
        if "rules" not in new.options and (done := recall(database, leg, task.game, task.goal)):
            return done
    budget = None if wanted.budget is None else max(wanted.budget - database.calls, 0)
    terms = {0: wanted._replace(budget=budget)}
    new = new._replace(number=len(legs), calls_before=database.calls, terms=terms)
    sitting = _sit(task, new._replace(audits=audits, scouts=scouts), database, codec)
    sitting.go_on(wanted)
    return sitting


def _contradicted(store: str, objection: Objection) -> AssumptionError:
    advice = "Mend the game, and name a new store"
    if objection.refused:
        advice = "Mend the simulator and finish that run with its own options, or name a new store"
    return AssumptionError(
        f"a run in the store {store} contradicted the game: {objection.message}. {advice}"
    )


def _asks_the_same(leg: Leg, new: Leg, any_seed: bool) -> bool:
    same_actions = leg.game["actions"] == new.game["actions"]
    return same_actions and leg.options == new.options and (any_seed or leg.seed == new.seed)


def _sit(task: Task, leg: Leg, database: Database, codec: Codec) -> Sitting:
    """The leg as it was when it began."""
    earlier = stored_samples(database, task.game, task.actions, leg.calls_before)
    epsilon, budget, max_in_flight, batch_size, audits, scouts = leg.terms[0]
    past = Past(leg.number, audits, scouts, earlier, _stream(leg.number, leg.options["warm_start"]))
    goal = Goal(epsilon, task.goal.delta, leg.seed, budget, max_in_flight, batch_size, past)
    return Sitting(_warmed(task, goal), goal, leg, database, codec)


def _warmed(task: Task, goal: Goal) -> Method:
    method = task.make(goal)
    if samples := [*goal.past.samples, *task.warm_start]:
        method.warm_start(samples)
    return method


def _checksum(samples: Sequence[Sample], codec: Codec) -> str | None:
    if not samples:
        return None
    digest = hashlib.sha256()
    for played, observed, calls in samples:
        digest.update(f"{codec.played(played)} {to_text(observed)} {calls}\n".encode())
    return digest.hexdigest()


def _stream(leg: int, checksum: str | None) -> tuple[int, ...]:
    """Even under one seed, a run must not draw again the luck of the samples that guide it."""
    if not leg and checksum is None:
        return ()
    return (int.from_bytes(hashlib.sha256(f"{leg} {checksum}".encode()).digest()[:16]),)
