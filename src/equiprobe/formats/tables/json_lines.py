"""JSON Lines: one object on each line, whose keys are the columns."""

import json
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from equiprobe.errors import InputError
from equiprobe.formats.tables.table import HEADER_ROWS, Table, find_header, placing
from equiprobe.formats.tables.text import Block, blocks

_LINE = pl.col("line").str.strip_chars(" \t\r")


def open_json_lines(path: Path, wanted: Sequence[str]) -> Table:
    """The wanted keys must turn up within the first lines."""
    place = placing(str(path), "line")
    header = _first_keys(path)
    keys = [header[position] for position in find_header([header], wanted, str(path)).positions]

    def batches() -> Iterator[pl.DataFrame]:
        for block in blocks(path):
            try:
                values = pl.read_ndjson(block.content, schema=dict.fromkeys(keys, pl.String))
            except pl.exceptions.PolarsError:
                raise _fault(path, block) from None
            if len(values) > block.content.count(b"\n", 0, -1):
                numbers = pl.int_range(block.first, block.first + len(values), eager=True)
            else:
                numbers = _filled(block)["number"]
            empty = values.select(pl.all_horizontal(pl.all().is_null())).to_series()
            if empty.any():
                raise InputError(f"{place(numbers.filter(empty)[0])} has none of the keys {keys}")
            values = values.rename(lambda key: str(keys.index(key)))
            yield values.insert_column(0, numbers.alias("number"))

    return Table(str(path), wanted, batches(), place)


def _first_keys(path: Path) -> list[str]:
    for block in blocks(path):
        if len(lines := _filled(block).head(HEADER_ROWS)):
            try:
                # Polars would want one type for each key, also for those that are not wanted.
                return list({key: None for line in lines["line"] for key in {**json.loads(line)}})
            except (ValueError, TypeError, RecursionError):
                raise _fault(path, block) from None
    return []


def _filled(block: Block) -> pl.DataFrame:
    """The numbered lines that are not blank."""
    return block.lines().filter(_LINE != "")


def _fault(path: Path, block: Block) -> InputError:
    """Polars does not say which line it stumbled on, so look for that line."""
    is_object = _LINE.str.json_path_match("$").is_not_null() & _LINE.str.starts_with("{")
    for number, line in _filled(block).filter(~is_object).select("number", "line").iter_rows():
        hint = "; write null for NaN and Infinity" * ("NaN" in line or "Infinity" in line)
        return InputError(f"{path}, line {number} is not one whole JSON object{hint}")
    return InputError(f"{path}, line {block.first} or a later one is not one whole JSON object")
