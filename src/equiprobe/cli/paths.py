"""The files that a verb is asked to write."""

import os
from itertools import count
from pathlib import Path

from equiprobe.core.errors import InputError
from equiprobe.core.results.writing import as_path, check_writable, is_same_file


def pinned(path: str | None) -> Path | None:
    """The path from the root, since the user's code may change the working directory."""
    return None if path is None else as_path(path).absolute()


def check_output(target: str, *inputs: str | None) -> None:
    """Refuse, before any work, a target that cannot be written or that is one of the inputs."""
    check_writable(target)
    if any(is_same_file(source, target) for source in inputs if source):
        raise InputError(f"saving to {target} would replace the input; name another file")


def unused_beside(path: Path, label: str) -> Path:
    """For run.json, the first of run.LABEL-1.json, run.LABEL-2.json and so on that is free."""
    names = (path.with_stem(f"{path.stem}.{label}-{number}") for number in count(1))
    return next(name for name in names if not os.path.lexists(name))
