"""Known games in files, with the format chosen by the file's suffix."""

from collections.abc import Callable
from pathlib import Path

from equiprobe.errors import InputError
from equiprobe.formats.egtaonline import read_egtaonline
from equiprobe.formats.nfg import nfg_bytes, read_nfg
from equiprobe.formats.numpy_file import npy_bytes, npz_bytes, read_npy, read_npz
from equiprobe.formats.paths import by_suffix, existing_file
from equiprobe.games import NormalFormGame
from equiprobe.games.symmetric import SymmetricGame
from equiprobe.results.writing import PathLike, write_atomically

# The largest table fits, with every payoff written out in full.
MAX_FILE_BYTES = 2_600_000_000


def _naming_the_file(read: Callable[[Path], NormalFormGame]) -> Callable[[Path], NormalFormGame]:
    def read_or_blame(file: Path) -> NormalFormGame:
        try:
            return read(file)
        except InputError as error:
            raise InputError(f"{file}: {error}") from None

    return read_or_blame


def _read_matrix(file: Path) -> NormalFormGame:
    # The table library is slow to import, and the other formats do without it.
    from equiprobe.formats.matrix_file import read_matrix

    return read_matrix(file)


READERS: dict[str, Callable[[Path], NormalFormGame | SymmetricGame]] = {
    ".nfg": _naming_the_file(read_nfg),
    ".npy": _naming_the_file(read_npy),
    ".npz": _naming_the_file(read_npz),
    **dict.fromkeys([".csv", ".tsv", ".txt", ".xlsx"], _read_matrix),
    ".json": read_egtaonline,
}
WRITERS = {".nfg": nfg_bytes, ".npy": npy_bytes, ".npz": npz_bytes}


def read_game(path: PathLike) -> NormalFormGame | SymmetricGame:
    """Read a known game, in the format that the file's suffix names.

    Takes Gambit's `.nfg`, NumPy's `.npy` and `.npz`, a payoff matrix as `.csv`, `.tsv`, `.txt` or
    `.xlsx`, and EGTAOnline's `.json`. Only the last gives a `SymmetricGame`.

    Raises:
        InputError: The file is unreadable, faulty or too large. The message gives the place.
    """
    read = by_suffix(READERS, path, "read a game from")
    try:
        return read(existing_file(path, MAX_FILE_BYTES))
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None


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
