"""Known games in files, with the format chosen by the file's suffix."""

import stat
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TypeVar

from equiprobe.errors import InputError
from equiprobe.formats.nfg import nfg_bytes, read_nfg
from equiprobe.formats.numpy_file import npy_bytes, npz_bytes, read_npy, read_npz
from equiprobe.games import NormalFormGame
from equiprobe.results.writing import PathLike, as_path, write_atomically

T = TypeVar("T")

# The largest table fits, with every payoff written out in full.
MAX_FILE_BYTES = 2_600_000_000

READERS: dict[str, Callable[[Path], NormalFormGame]] = {
    ".nfg": read_nfg,
    ".npy": read_npy,
    ".npz": read_npz,
}
WRITERS = {".nfg": nfg_bytes, ".npy": npy_bytes, ".npz": npz_bytes}


def read_game(path: PathLike) -> NormalFormGame:
    """Read a known game from Gambit's `.nfg` or NumPy's `.npy` or `.npz`.

    Raises:
        InputError: The file is unreadable, faulty or too large. The message gives the place.
    """
    file = as_path(path)
    read = _by_suffix(READERS, file, "read a game from")
    try:
        facts = file.stat()
        if not stat.S_ISREG(facts.st_mode):
            raise InputError("it is a folder or a device; name a file")
        if facts.st_size > MAX_FILE_BYTES:
            raise InputError(f"it is over the limit of {MAX_FILE_BYTES:,} bytes")
        return read(file)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def write_game(game: NormalFormGame, path: PathLike) -> None:
    """Save a known game as `.nfg`, `.npz` or, without its names, `.npy`.

    Payoffs read back bit for bit. A failed save leaves an existing file as it was.
    """
    check_table(game, "write_game")
    write_atomically(path, _by_suffix(WRITERS, as_path(path), "save a game to")(game))


def check_table(game: object, verb: str) -> None:
    """Refuse what is not a table of payoffs."""
    if not isinstance(game, NormalFormGame):
        raise InputError(f"{verb} takes a NormalFormGame, not a {type(game).__name__}")


def _by_suffix(choices: Mapping[str, T], file: Path, task: str) -> T:
    if file.suffix.lower() not in choices:
        raise InputError(f"cannot {task} {file}: its name must end in {', '.join(choices)}")
    return choices[file.suffix.lower()]
