"""Users' paths, and a way to write to them that never damages an existing file."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import IO

from equiprobe.core.errors import InputError

PathLike = str | os.PathLike[str]


def write_atomically(path: PathLike, text: str | bytes) -> None:
    """Replace the file's content with the whole text, or else leave it as it was."""
    with replacing(path) as file:
        file.write(text.encode() if isinstance(text, str) else text)


@contextmanager
def replacing(path: PathLike) -> Iterator[IO[bytes]]:
    """A file to write to, which takes the place of `path` if the block ends without an error."""
    with _draft_beside(path) as (draft, target):
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)


def check_writable(path: PathLike) -> None:
    """Raise now the error that a save to this path would raise later. Changes nothing."""
    with _draft_beside(path):
        pass


def as_path(path: PathLike) -> Path:
    """A user's path, with `~` expanded."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected the path of a file, not {path!r}")
    return Path(os.path.expanduser(path))  # noqa: PTH111 (pathlib raises on a name like "~draft")


def is_same_file(one: object, other: PathLike) -> bool:
    """Whether `one` is a path, and leads where `other` does."""
    if not isinstance(one, str | os.PathLike):
        return False
    first, second = as_path(one), as_path(other)
    try:
        return first.samefile(second)
    except OSError:
        # A file that is yet to be made has only its name to go by.
        return os.path.realpath(first) == os.path.realpath(second)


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


@contextmanager
def _draft_beside(path: PathLike) -> Iterator[tuple[Path, Path]]:
    """An empty, temporary file that can be renamed to the target, and the target itself."""
    given = as_path(path)
    try:
        # Renaming would replace a device or a read-only file, where plain writing would not.
        if given.exists() and not given.is_file():
            raise InputError(f"cannot save to {path}: it is a folder or a device; name a file")
        if given.exists() and not os.access(given, os.W_OK):
            raise InputError(f"cannot save to {path}: the file is read-only")
        target = Path(os.path.realpath(given))
        if not target.parent.is_dir():
            raise InputError(f"cannot save to {path}: there is no folder {target.parent}")
        draft = target.with_name(f".equiprobe-{secrets.token_hex(8)}.tmp")
        draft.touch(exist_ok=False)
        try:
            if target.exists():
                shutil.copymode(target, draft)
            yield draft, target
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot save to {path}: {error.strerror}") from error
