"""The ways in which a file of matrices can be read as a game of two players."""

from collections.abc import Sequence
from typing import Literal

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.normal_form import NormalFormGame

Layout = Literal["plain", "header", "index", "labelled", "list"]
Payoffs = Literal["zero-sum", "symmetric", "both"]
Labels = list[str] | None

_LAYOUTS: dict[Layout, str] = {
    "plain": "without labels",
    "header": "with labels in the first row",
    "index": "with labels in the first column",
    "labelled": "with labels in the first row and column",
    "list": "listed one entry to a row",
}
_PAYOFFS: dict[Payoffs, str] = {
    "zero-sum": "zero-sum game of the row player's winnings",
    "symmetric": "symmetric game",
    "both": "game with both players' payoffs",
}


class AmbiguityError(InputError):
    """The file has a reading for each of these values of an option."""

    def __init__(self, doubt: str, option: str, values: Sequence[str]) -> None:
        super().__init__(doubt)
        self.option, self.values = option, values


def two_player_game(
    tables: Sequence[Floats],
    payoffs: Payoffs | None,
    layout: Layout = "plain",
    labels: Sequence[Labels] = (None, None),
) -> NormalFormGame:
    """The game of one matrix or two, which says how it was read."""
    table, (rows, columns) = tables[0], labels
    height, width = table.shape
    payoffs = payoffs or ("both" if len(tables) == 2 else "zero-sum")
    if (payoffs == "both") != (len(tables) == 2):
        held = "both players' payoffs" if len(tables) == 2 else "only one payoff for each entry"
        raise InputError(f"payoffs cannot be {payoffs!r}, since the file holds {held}")
    if payoffs == "symmetric":
        if height != width or (rows and columns and set(rows) != set(columns)):
            raise InputError("a symmetric game needs the same actions in its rows and its columns")
        if rows and columns:
            table = table[:, [columns.index(label) for label in rows]]
        tables, rows, columns = [table, table.T], rows or columns, rows or columns
    elif payoffs == "zero-sum":
        tables = [table, 0 - table]
    game = NormalFormGame(tables, [rows or height, columns or width])
    game.read_as = f"a {game.actions.shape_in_words} {_PAYOFFS[payoffs]}, {_LAYOUTS[layout]}"
    return game
