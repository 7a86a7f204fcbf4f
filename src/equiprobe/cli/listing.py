"""`equiprobe learn --list`."""

from equiprobe import catalog
from equiprobe.core.sampled import Sampled
from equiprobe.engine.problem import as_problem
from equiprobe.reports.terminal import plain_console, table

MAX_LISTED_PLAYERS = 4


def print_catalog() -> None:
    """Each game's name, its numbers of actions, and a sentence about it."""
    rows = [(name, _size(catalog.get(name)), about) for name, about in catalog.summaries().items()]
    plain_console().print(table(["game", "actions", "about"], rows))


def _size(game: Sampled) -> str:
    problem = as_problem(game)
    if problem.is_continuous:
        return "continuous"
    shape = problem.codec(game).actions.shape
    if len(shape) > MAX_LISTED_PLAYERS and len(set(shape)) == 1:
        return f"{shape[0]}^{len(shape)}"
    return " x ".join(map(str, shape))
