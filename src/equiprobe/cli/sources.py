"""What a run draws on: a game, workers and a warm start."""

import sys
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path

from equiprobe.cli.command_game import UNDESCRIBED, Description, command_game
from equiprobe.cli.game_argument import find_game, send_by_value
from equiprobe.core.errors import InputError
from equiprobe.core.sampled import Sampled
from equiprobe.core.validation import as_count
from equiprobe.engine.problem import as_problem
from equiprobe.formats.paths import existing_file
from equiprobe.runs.command import DEFAULT_TIMEOUT, CommandSimulator
from equiprobe.runs.processes import Processes
from equiprobe.runs.store.warm_start import WarmStart

MOST_WORKERS = 1024


def game_and_workers(
    cleanup: ExitStack,
    argument: str | None,
    workers: int | None,
    command: str | None = None,
    described: Description = UNDESCRIBED,
    timeout: float | None = None,
) -> tuple[Sampled, Executor | None]:
    """The game that GAME or `--command` gives, and what makes its calls, until `cleanup` ends."""
    if workers is not None and as_count(workers, "--workers") > MOST_WORKERS:
        raise InputError(f"--workers is at most {MOST_WORKERS:,}; for more, use a cluster")
    if (argument is None) == (command is None):
        raise InputError("give either a GAME, such as blotto or file.py:name, or --command")
    if command is not None:
        program = CommandSimulator(command, DEFAULT_TIMEOUT if timeout is None else timeout)
        # Each thread only waits for its own copy of the program, and ends when that is closed.
        threads = None if workers is None else cleanup.enter_context(ThreadPoolExecutor(workers))
        return command_game(cleanup.enter_context(program), described), threads
    if stray := described.given() + ["--timeout"] * (timeout is not None):
        raise InputError(f"{stray[0]} goes with --command; a GAME describes itself")
    game = find_game(str(argument))
    if workers is None:
        return game, None
    send_by_value(str(argument), as_problem(game).codec(game).simulator)
    return game, cleanup.enter_context(Processes(workers))


def warm_source(
    path: Path | None, actions: str | None, rewards: str | None, winner: str | None
) -> WarmStart | None:
    """The path of a store or, if columns are named, the log that is there."""
    if not (actions or rewards or winner) and (path is None or _may_be_store(path)):
        return path
    if path is None:
        raise InputError("a log needs --warm-start, --log-actions, and its rewards or winner")
    if not (actions and (rewards or winner)) and path.suffix.lower() != ".pgn":
        raise InputError(
            f"{path} is not an equiprobe store. If it is a log, name its columns: "
            f"--log-actions A,B with either --log-winner COLUMN or --log-rewards X,Y"
        )
    from equiprobe.formats.logs.reading import read_log

    return read_log(path, actions, rewards=rewards, winner=winner)


def _may_be_store(path: Path) -> bool:
    with suppress(OSError, InputError), existing_file(path, sys.maxsize).open("rb") as file:
        return file.read(6) in (b"SQLite", b"")
    return True
