"""One call of the simulator: asking for it, and what its return or its failure means."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from equiprobe.core.errors import AssumptionError, InputError
from equiprobe.core.results import Status
from equiprobe.engine.dispatcher import Dispatcher
from equiprobe.families.markov.episodes import EpisodeError, EpisodePlan, HiddenStateError
from equiprobe.runs.errors import ContradictionError, RewardError, SimulatorError, StoreError

PROFILES_NAMED = 8

Simulator = Callable[[Any, np.random.Generator], Any]


class Call(NamedTuple):
    """One request or, with a `batch_size`, the requests from this id on."""

    first_id: int
    played: Any
    seed: int
    batch_size: int | None = None


def next_calls(dispatcher: Dispatcher, batched: bool, limit: int) -> list[Call]:
    """Some calls to make, at most `limit`. There are none while earlier ones must come first."""
    if not batched:
        return [Call(*request) for request in dispatcher.ask(limit)]
    batch = dispatcher.ask_batch()
    return [] if batch is None else [Call(*batch, len(batch.profiles))]


def play_watched(simulator: Simulator, played: Any, seed: int) -> tuple[Any, bool]:
    """What a call returns, and whether it drew from its `rng` or spawned another."""
    rng = np.random.default_rng(seed)
    before = rng.bit_generator.state
    returned = simulator(played, rng)
    spawned = getattr(rng.bit_generator.seed_seq, "n_children_spawned", 0)
    return returned, bool(spawned) or rng.bit_generator.state != before


def deliver(dispatcher: Dispatcher, call: Call, returned: Any) -> None:
    """Pass on what a call returned, or raise the error that ends the run."""
    try:
        dispatcher.accept(call.first_id, returned, call.batch_size)
    except StoreError:
        raise
    except AssumptionError as error:
        result = dispatcher.result_if_stopped(Status.FAILED)
        raise ContradictionError(str(error), call.played, result) from None
    except InputError as error:
        result = dispatcher.result_if_stopped(Status.FAILED)
        raise RewardError(str(error), call.played, result) from None


def failure(dispatcher: Dispatcher, call: Call, error: BaseException) -> Exception:
    """The error that ends a run whose simulator raised."""
    if isinstance(error, HiddenStateError):
        result = dispatcher.result_if_stopped(Status.FAILED).without_bounds()
        return ContradictionError(str(error), call.played, result)
    if isinstance(error, EpisodeError):
        return RewardError(str(error), call.played, dispatcher.result_if_stopped(Status.FAILED))
    where = f"at profile {call.played}" if call.batch_size is None else _in_batch(call.played)
    if isinstance(call.played, EpisodePlan):
        where = "in an episode"
    message = (
        f"the simulator failed {where}, with seed {call.seed}: {type(error).__name__}: {error}"
    )
    return SimulatorError(message, call.played, dispatcher.result_if_stopped(Status.FAILED))


def _in_batch(profiles: NDArray[Any]) -> str:
    """Which row failed is unknown, and finding out would cost calls, so name the suspects."""
    distinct = list(dict.fromkeys(str(tuple(row)) for row in profiles.tolist()))
    rest = len(distinct) - PROFILES_NAMED
    named = " or ".join(distinct[:PROFILES_NAMED]) + (f" or one of {rest} more" if rest > 0 else "")
    return f"in a batch of {len(profiles)}, at profile {named}"
