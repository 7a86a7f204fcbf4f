"""One call of the simulator: asking for it, and what its return or its failure means."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, NamedTuple

import numpy as np

from equiprobe.core.errors import AssumptionError, InputError, StoreError
from equiprobe.core.results import Progress, Result, Status
from equiprobe.core.sampled import Simulator
from equiprobe.engine.codec import Codec
from equiprobe.engine.dispatcher import Dispatcher


class _RunError(Exception):
    def __init__(self, message: str, profile: Any, result: Result) -> None:
        super().__init__(message, profile, result)
        self.profile = profile
        self.result = result

    def __str__(self) -> str:
        return str(self.args[0])


class SimulatorError(_RunError, RuntimeError):
    """The simulator raised; its exception is the `__cause__`.

    Attributes:
        profile: What it was asked to play: an array of profiles, if it is batched.
        result: The result so far, with its honest bound.
    """


class RewardError(_RunError, InputError):
    """The simulator returned something that is no reward, or that the game declares impossible.

    Attributes:
        profile: What it was last asked to play: an array of profiles, if it is batched.
        result: The result so far. If a declaration was contradicted, its bounds are void.
    """


class ContradictionError(RewardError, AssumptionError):
    """An `AssumptionError` that ended a run. Its result has no bounds."""


class Calling(NamedTuple):
    """How a run calls its simulator: the arguments of `run` that follow the dispatcher."""

    simulator: Simulator
    batched: bool
    progress: Callable[[Progress], object] | None
    executor: Executor | None
    retries: int
    codec: type[Codec]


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
    except InputError as error:
        raise _refusal(error, call, dispatcher.result_if_stopped(Status.FAILED)) from None


def failure(
    dispatcher: Dispatcher, call: Call, error: BaseException, codec: type[Codec]
) -> Exception:
    """The error that ends a run whose simulator raised."""
    result = dispatcher.result_if_stopped(Status.FAILED)
    if isinstance(error, codec.input_errors):
        is_void = isinstance(error, AssumptionError)
        return _refusal(error, call, result.without_bounds() if is_void else result)
    where = codec.where(call.played, call.batch_size is not None)
    cause = f"{type(error).__name__}: {error}"
    return SimulatorError(
        f"the simulator failed {where}, with seed {call.seed}: {cause}", call.played, result
    )


def _refusal(error: Exception, call: Call, result: Result) -> RewardError:
    kind = ContradictionError if isinstance(error, AssumptionError) else RewardError
    return kind(str(error), call.played, result)
