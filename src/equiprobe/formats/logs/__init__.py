"""A table with one row per match, read into a `MatchLog`."""

from equiprobe.formats.logs.reading import read_log

__all__ = ["read_log"]
