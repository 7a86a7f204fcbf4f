"""The files that a verb is asked to write."""

import os
from contextlib import suppress
from pathlib import Path

from equiprobe.errors import InputError
from equiprobe.results.writing import as_path, check_writable


def pinned(path: str | None) -> Path | None:
    """The path from the root, since the user's code may change the working directory."""
    return None if path is None else as_path(path).absolute()


def check_output(target: str, *inputs: str | None) -> None:
    """Refuse, before any work, a target that cannot be written or that is one of the inputs."""
    check_writable(target)
    for source in filter(None, inputs):
        # A store that is yet to be made has only its name to go by.
        is_same = os.path.realpath(as_path(target)) == os.path.realpath(as_path(source))
        with suppress(OSError):
            is_same = is_same or as_path(target).samefile(as_path(source))
        if is_same:
            raise InputError(f"saving to {target} would replace the input; name another file")
