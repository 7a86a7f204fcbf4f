"""Tables as people save them. Polars does the reading, and this package says what went wrong."""

from equiprobe.formats.tables.numbers import NumberReader
from equiprobe.formats.tables.sources import open_table
from equiprobe.formats.tables.table import Column, Table

__all__ = ["Column", "NumberReader", "Table", "open_table"]
