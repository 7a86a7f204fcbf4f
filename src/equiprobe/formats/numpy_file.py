"""Games as NumPy's `.npy` and `.npz` files. Nothing is ever unpickled."""

import io
import json
import math
import re
import zlib
from pathlib import Path
from tokenize import TokenError
from typing import IO, Any
from zipfile import BadZipFile, ZipFile

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from equiprobe.core.errors import InputError
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.results.fields import check_version, plain_actions, read_actions
from equiprobe.core.validation import MAX_TABLE_ENTRIES, as_count, as_floats
from equiprobe.formats.matrix.readings import Payoffs, two_player_game

FORMAT = "equiprobe game"
FORMAT_VERSION = 1
# The array in which an archive keeps the names, as JSON.
NAMES_KEY = "equiprobe"


def read_npy(path: Path, payoffs: Payoffs | None) -> NormalFormGame:
    """The game whose payoffs, or whose one matrix, is the file's one array."""
    with path.open("rb") as file:
        return _game(_array(file, MAX_TABLE_ENTRIES), payoffs)


def read_npz(path: Path, payoffs: Payoffs | None) -> NormalFormGame:
    """The game in an archive: its array "payoffs", its only array, or one array per player."""
    try:
        with ZipFile(path) as archive:
            arrays = _arrays(archive)
    except (BadZipFile, zlib.error, EOFError, RuntimeError, UnicodeDecodeError) as error:
        raise InputError(f"it is damaged or is not a NumPy archive ({error})") from None
    if "payoffs" in arrays and NAMES_KEY in arrays:
        return _named_game(arrays["payoffs"], str(arrays[NAMES_KEY]))
    if len(arrays) == 1:
        return _game(arrays.popitem()[1], payoffs)
    shapes = {array.shape for array in arrays.values()}
    if len(shapes) != 1 or len(shapes.pop()) != len(arrays):
        found = ", ".join(f"{name} {array.shape}" for name, array in list(arrays.items())[:8])
        raise InputError(
            f'expected an array "payoffs", or one table per player, all of one shape; '
            f"found {found or 'no array'}"
        )
    is_unnamed = all(re.fullmatch(r"arr_\d+", name) for name in arrays)
    tables = [as_floats(array, name) for name, array in arrays.items()]
    return NormalFormGame(tables, players=None if is_unnamed else arrays)


def npy_bytes(game: NormalFormGame) -> bytes:
    """The payoffs alone."""
    file = io.BytesIO()
    np.save(file, game.payoffs)
    return file.getvalue()


def npz_bytes(game: NormalFormGame) -> bytes:
    """The payoffs, with the names of the players and actions."""
    names = {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "players": game.players,
        "actions": [plain_actions(own) for own in game.actions],
    }
    arrays: dict[str, Any] = {"payoffs": game.payoffs, NAMES_KEY: json.dumps(names)}
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


def _arrays(archive: ZipFile) -> dict[str, NDArray[Any]]:
    members = {name.removesuffix(".npy"): name for name in archive.namelist()}
    wanted = [key for key in ("payoffs", NAMES_KEY) if key in members]
    arrays, room = {}, MAX_TABLE_ENTRIES + 1  # the names take one entry
    for key in wanted if "payoffs" in members else members:
        with archive.open(members[key]) as file:
            arrays[key] = _array(file, room)
        room -= arrays[key].size
    return arrays


def _array(file: IO[bytes], room: int) -> NDArray[Any]:
    """An array of at most `room` entries. A small archive can unpack to any size, so look first."""
    try:
        is_first_version = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, _, dtype = read_header(file)
        if dtype.hasobject:
            fault = "it holds pickled objects, which could run code; save array.astype(float)"
        elif math.prod(shape) * max(1, dtype.itemsize // 8) > room:
            fault = f"an array of shape {shape} is over the limit of {MAX_TABLE_ENTRIES:,} payoffs"
        else:
            file.seek(0)
            return npy.read_array(file, allow_pickle=False)
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError) as error:
        fault = f"it is damaged or is not a NumPy array ({error})"
    raise InputError(fault)


def _game(array: NDArray[Any], payoffs: Payoffs | None) -> NormalFormGame:
    # As floats first, since negating unsigned integers would wrap around.
    table = as_floats(array, "payoffs")
    if table.ndim == 2 and len(table) > 1:
        return two_player_game([table], payoffs)
    if table.ndim < 2 or len(table) != table.ndim - 1:
        raise InputError(
            f"expected a zero-sum matrix or an array of shape (K, A1, ..., AK), with the players "
            f"first, not {table.shape}"
        )
    return NormalFormGame(table)


def _named_game(payoffs: NDArray[Any], text: str) -> NormalFormGame:
    try:
        names = json.loads(text)
        version = as_count(names["format_version"], "format_version")
        if version <= FORMAT_VERSION:
            actions, players = list(map(read_actions, names["actions"])), names["players"]
    except (ValueError, LookupError, TypeError, RecursionError) as error:
        raise InputError(f'the names in its array "{NAMES_KEY}" are damaged ({error})') from None
    check_version(version, FORMAT_VERSION)
    return NormalFormGame(payoffs, actions, players=players)
