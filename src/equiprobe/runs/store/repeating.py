"""Makes stored calls again, with their seeds."""

from collections.abc import Callable
from concurrent.futures import Executor
from typing import NamedTuple

from equiprobe.results import Progress
from equiprobe.runs.calls import Simulator


class Calling(NamedTuple):
    """How a run calls its simulator: the arguments of `run` that follow the dispatcher."""

    simulator: Simulator
    batched: bool
    progress: Callable[[Progress], object] | None
    executor: Executor | None
    retries: int
