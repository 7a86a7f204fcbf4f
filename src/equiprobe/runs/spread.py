"""Keeps an executor supplied with calls, and takes in their outcomes as they come."""

from concurrent.futures import Executor, Future
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, Self

from equiprobe.core.errors import InputError
from equiprobe.engine.dispatcher import Dispatcher
from equiprobe.runs.calls import Call, Simulator, deliver, failure, next_calls
from equiprobe.runs.errors import RewardError
from equiprobe.runs.shipping import Missing, Performance, Shipper, abandon, perform

# A round may hold a million calls, and a future for each would only fill memory.
MOST_SUBMITTED = 10_000


class _Attempt(NamedTuple):
    call: Call
    retries: int


def as_executor(executor: Any) -> Executor | None:
    """A user's `executor`, which may also be a Dask client."""
    if isinstance(executor, type):
        name = executor.__name__
        raise InputError(
            f"executor is the class {name}, not an instance of it; "
            f"write `with {name}() as pool:` and pass executor=pool"
        )
    if hasattr(executor, "get_executor"):
        executor = executor.get_executor(pure=False)
    if executor is not None and not callable(getattr(executor, "submit", None)):
        raise InputError(
            f"executor must be a concurrent.futures.Executor or a Dask client, not {executor!r}"
        )
    return executor  # type: ignore[no-any-return]


class Spread:
    """Use it in a `with` block, which leaves none of its calls waiting in the executor."""

    def __init__(
        self,
        dispatcher: Dispatcher,
        simulator: Simulator,
        batched: bool,
        executor: Executor,
        retries: int,
    ) -> None:
        self._dispatcher, self._batched = dispatcher, batched
        self._executor, self._retries = executor, retries
        self._shipper = Shipper(simulator)
        self._open: dict[Future[Any], _Attempt] = {}
        self._finished: SimpleQueue[Future[Any]] = SimpleQueue()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._cancel()

    def step(self, seconds: float) -> None:
        """Submit what there is room for, and wait this long at most to take in one outcome."""
        while len(self._open) < MOST_SUBMITTED and self._finished.empty():
            if not (calls := next_calls(self._dispatcher, self._batched, 1)):
                break
            self._submit(_Attempt(calls[0], self._retries))
        try:
            future = self._finished.get(timeout=seconds)
        except Empty:
            return
        call, retries = attempt = self._open.pop(future)
        try:
            returned = future.result()
        except (Exception, SystemExit) as error:
            if not retries:
                self._save_the_rest()
                raise failure(self._dispatcher, call, error) from error
            self._submit(_Attempt(call, retries - 1))
            return
        if isinstance(returned, Missing):
            self._submit(attempt, in_full=True)
            return
        try:
            self._deliver(call, returned)
        except RewardError:
            self._save_the_rest()
            raise

    def _deliver(self, call: Call, made: Performance) -> None:
        turn = None if self._batched else made.turn
        self._dispatcher.witness(call.first_id, made.drew, turn)
        deliver(self._dispatcher, call, made.returned)

    def _submit(self, attempt: _Attempt, in_full: bool = False) -> None:
        try:
            future = self._executor.submit(perform, self._shipper.job(attempt.call, in_full))
        except Exception as error:
            # A pool that is broken or shut down fails the call like any other fault.
            future = Future()
            future.set_exception(error)
        self._open[future] = attempt
        future.add_done_callback(self._finished.put)

    def _cancel(self) -> None:
        self._open = {future: own for future, own in self._open.items() if not future.cancel()}

    def _save_the_rest(self) -> None:
        """Wait for the calls that have begun, which may take hours, and keep their samples."""
        if not self._abandon_on_dask():
            self._cancel()
        while self._open:
            future = self._finished.get()
            attempt = self._open.pop(future, None)
            if attempt is None or future.cancelled() or future.exception() is not None:
                continue
            if not isinstance(future.result(), Missing):
                with suppress(RewardError):
                    self._deliver(attempt.call, future.result())

    def _abandon_on_dask(self) -> bool:
        """Dask cancels running calls too, so its workers are told to pass over the others."""
        client = getattr(self._executor, "_client", None)
        with suppress(Exception):  # there is no cluster, or none that answers
            return bool(client is not None and client.run(abandon, self._shipper.run))
        return False
