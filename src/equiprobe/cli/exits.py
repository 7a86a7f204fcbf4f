"""Exit statuses, and the messages that go with failures."""

import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from enum import IntEnum
from pathlib import Path
from typing import NoReturn

import typer

from equiprobe.core.errors import InputError

_RUNS = Path(__file__).parents[1] / "runs"


class ExitStatus(IntEnum):
    """What the command tells the shell."""

    DONE = 0
    SIMULATOR_FAILED = 1
    BAD_INPUT = 2
    NOT_CERTIFIED = 3


@contextmanager
def reporting_errors() -> Iterator[None]:
    """Turn bad input into a message and an exit status."""
    try:
        yield
    except InputError as error:
        tell(f"Error: {error}")
        raise typer.Exit(ExitStatus.BAD_INPUT) from None


def exit_for_simulator(error: Exception) -> NoReturn:
    """Show what the user's simulator raised, and end the command."""
    from concurrent.futures import BrokenExecutor

    from equiprobe.runs.command import ProgramError

    # What went wrong in another process leaves only our own frames here.
    if error.__cause__ and not isinstance(error.__cause__, ProgramError | BrokenExecutor):
        tell(_users_traceback(error.__cause__))
    tell(f"Error: {error}")
    raise typer.Exit(ExitStatus.SIMULATOR_FAILED) from None


def tell(message: str) -> None:
    """Write to standard error. Messages quote users' names, so control codes are spelled out."""
    from equiprobe.reports.text import printable

    print(*map(printable, message.split("\n")), sep="\n", file=sys.stderr)


def _users_traceback(error: BaseException) -> str:
    """The traceback from the user's function down, without the loop that called it."""
    start = entry = error.__traceback__
    while entry:
        if _RUNS in Path(entry.tb_frame.f_code.co_filename).parents:
            start = entry.tb_next
        entry = entry.tb_next
    return "".join(traceback.format_exception(type(error), error, start)).rstrip()
