"""The file that a verb is asked to write."""

from contextlib import suppress

from equiprobe.errors import InputError
from equiprobe.results.writing import as_path, check_writable


def check_output(target: str, *, source: str) -> None:
    """Refuse, before any work, a target that cannot be written or that is the verb's own input."""
    check_writable(target)
    with suppress(OSError):  # a file that is not there is not the same file
        if as_path(target).samefile(as_path(source)):
            raise InputError(f"saving to {target} would replace the input; name another file")
