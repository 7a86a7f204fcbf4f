"""Checks on the name of a file, before it is read or written."""

import stat
from collections.abc import Mapping
from pathlib import Path
from typing import TypeVar

from equiprobe.core.errors import InputError
from equiprobe.core.results.writing import PathLike, as_path

T = TypeVar("T")


def existing_file(given: PathLike, most_bytes: int) -> Path:
    """A file that can be read, and is not too large. It is never taken for a URL."""
    path = as_path(given)
    try:
        facts = path.stat()
        if not stat.S_ISREG(facts.st_mode):
            raise InputError(
                f"cannot read {given}: it is a folder, a pipe or a device; name a file"
            )
        path.open("rb").close()
    except OSError as error:
        raise InputError(f"cannot read {given}: {error.strerror}") from None
    if facts.st_size > most_bytes:
        raise InputError(f"{given} is over the limit of {most_bytes:,} bytes")
    return path


def by_suffix(choices: Mapping[str, T], path: PathLike, task: str) -> T:
    """The choice for the file's suffix, in any letter case."""
    suffix = as_path(path).suffix.lower()
    if suffix not in choices:
        raise InputError(f"cannot {task} {path}: its name must end in {', '.join(choices)}")
    return choices[suffix]
