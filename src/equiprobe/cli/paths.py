"""The file that a verb is asked to write."""

import os
from contextlib import suppress

from equiprobe.errors import InputError
from equiprobe.results.writing import as_path, check_writable


def check_output(target: str, *, source: str) -> None:
    """Refuse, before any work, a target that cannot be written or that is the verb's own input."""
    check_writable(target)
    # A store that is yet to be made has only its name to go by.
    is_same = os.path.realpath(as_path(target)) == os.path.realpath(as_path(source))
    with suppress(OSError):
        is_same = is_same or as_path(target).samefile(as_path(source))
    if is_same:
        raise InputError(f"saving to {target} would replace the input; name another file")
