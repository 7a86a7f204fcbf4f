"""Known games in files, with the format chosen by the file's suffix."""

from collections.abc import Callable
from pathlib import Path
from typing import get_args

from equiprobe.core.errors import InputError
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.results.writing import PathLike, write_atomically
from equiprobe.families.symmetric.game import SymmetricGame
from equiprobe.formats.egtaonline import read_egtaonline
from equiprobe.formats.matrix.readings import Layout, Payoffs
from equiprobe.formats.nfg import nfg_bytes, read_nfg
from equiprobe.formats.numpy_file import npy_bytes, npz_bytes, read_npy, read_npz
from equiprobe.formats.paths import by_suffix, existing_file

# The largest table fits, with every payoff written out in full.
MAX_FILE_BYTES = 2_600_000_000

_Reader = Callable[[Path, Layout | None, Payoffs | None], NormalFormGame | SymmetricGame]


def _read_matrix(file: Path, layout: Layout | None, payoffs: Payoffs | None) -> NormalFormGame:
    # The table library is slow to import, and the other formats do without it.
    from equiprobe.formats.matrix.reader import read_matrix

    return read_matrix(file, layout, payoffs)


def _naming_the_file(read: Callable[[Path, Payoffs | None], NormalFormGame]) -> _Reader:
    def read_or_blame(file: Path, _: Layout | None, payoffs: Payoffs | None) -> NormalFormGame:
        try:
            return read(file, payoffs)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None

    return read_or_blame


READERS: dict[str, _Reader] = {
    ".nfg": _naming_the_file(lambda file, _: read_nfg(file)),
    ".npy": _naming_the_file(read_npy),
    ".npz": _naming_the_file(read_npz),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".xlsx"], _read_matrix),
    ".json": lambda file, *_: read_egtaonline(file),
}
WRITERS = {".nfg": nfg_bytes, ".npy": npy_bytes, ".npz": npz_bytes}


def read_game(
    path: PathLike, *, layout: Layout | None = None, payoffs: Payoffs | None = None
) -> NormalFormGame | SymmetricGame:
    """Read a known game, in the format that the file's suffix names.

    Takes Gambit's `.nfg`, NumPy's `.npy` and `.npz`, a payoff matrix as `.csv`, `.tsv`, `.txt` or
    `.xlsx`, and EGTAOnline's `.json`. Only the last gives a `SymmetricGame`. The game's `read_as`
    says how a matrix was read.

    Args:
        layout: Where a matrix has its labels: "plain" (nowhere), "header" (the first row), "index"
            (the first column), "labelled" (both) or "list" (two on each row, before its payoffs).
        payoffs: Whose a matrix holds: "zero-sum" (the row player's winnings), "symmetric" (either
            player's, against the column's action) or "both" (pairs, or two matrices).

    Raises:
        InputError: The file is unreadable, faulty or too large, and the message gives the place.
            Or it has several readings, and the message gives the options for each.
    """
    for name, value, kind in [("layout", layout, Layout), ("payoffs", payoffs, Payoffs)]:
        if value is not None and value not in get_args(kind):
            raise InputError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r}")
    read = by_suffix(READERS, path, "read a game from")
    if layout and read is not _read_matrix:
        raise InputError(f"{path} has a layout of its own; give one only for text or a workbook")
    try:
        game = read(existing_file(path, MAX_FILE_BYTES), layout, payoffs)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    if payoffs not in (None, "both") and not getattr(game, "read_as", None):
        raise InputError(f"payoffs cannot be {payoffs!r}, since {path} holds every player's")
    return game


def write_game(game: NormalFormGame, path: PathLike) -> None:
    """Save a known game as `.nfg`, `.npz` or, without its names, `.npy`.

    Payoffs read back bit for bit. A failed save leaves an existing file as it was.
    """
    check_table(game, "write_game")
    write_atomically(path, by_suffix(WRITERS, path, "save a game to")(game))


def check_table(game: object, verb: str) -> None:
    """Refuse what is not a table of payoffs."""
    if not isinstance(game, NormalFormGame):
        raise InputError(f"{verb} takes a NormalFormGame, not a {type(game).__name__}")
