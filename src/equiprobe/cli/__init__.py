"""The command: arguments in, results out.

`--help` must answer at once, so a verb imports NumPy and the library only when it runs.
"""

from equiprobe.cli.app import main

__all__ = ["main"]
