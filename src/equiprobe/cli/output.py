"""Where a result goes: to standard output as text or JSON, and to a file."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from equiprobe.cli.exits import exit_for_simulator, tell
from equiprobe.cli.paths import check_output, pinned
from equiprobe.cli.stdout import reserve_stdout
from equiprobe.errors import InputError
from equiprobe.reports import ProgressLine, print_result
from equiprobe.results import Result, to_json
from equiprobe.runs import RewardError, SimulatorError, StoreError


class Output:
    """Make this before any of the user's code runs, so that no run is lost to a bad path.

    Args:
        inputs: The files that the verb reads, which a save must not replace.
    """

    def __init__(self, *inputs: str | None, as_json: bool, save: str | None, quiet: bool) -> None:
        if save is not None:
            check_output(save, *inputs)
        self._save = pinned(save)
        self._json = reserve_stdout() if as_json else None
        self._quiet = quiet

    def progress(self, budget: int | None) -> AbstractContextManager[ProgressLine | None]:
        """The display of a run, unless none is wanted."""
        return nullcontext() if self._quiet else ProgressLine(budget)

    def deliver(self, result: Result) -> None:
        """Save and show the result; a failure of either does not stop the other."""
        try:
            self._keep(result)
        finally:
            if self._json is None:
                print_result(result)
            else:
                self._write_json(result)

    @contextmanager
    def salvaging(self) -> Iterator[None]:
        """Save the result of a run that fails, and give it to programs. People see the error."""
        try:
            yield
        except (SimulatorError, RewardError, StoreError) as failure:
            if failure.result is not None:
                try:
                    self._keep(failure.result)
                except InputError as error:
                    tell(f"Error: {error}")
                self._write_json(failure.result)
            if isinstance(failure, SimulatorError):
                exit_for_simulator(failure)
            raise

    def _keep(self, result: Result) -> None:
        if self._save is not None:
            result.save(self._save)
            if not self._quiet:
                tell(f"Saved the result{'' if result.certified else ' so far'} to {self._save}")

    def _write_json(self, result: Result) -> None:
        if self._json is not None:
            with self._json:
                self._json.write(to_json(result))
