"""JSON Lines: one object on each line, whose keys are the columns."""

import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import polars as pl

from equiprobe.errors import InputError
from equiprobe.formats.tables.table import HEADER_ROWS, Table, find_header, placing
from equiprobe.formats.tables.text import blocks

_LINE = pl.col("line").str.strip_chars()


def open_json_lines(path: Path, wanted: Sequence[str]) -> Table:
    """The wanted keys must turn up within the first lines."""
    place = placing(str(path), "line")

    def decoded(lines: pl.DataFrame, keys: list[str] | None) -> pl.DataFrame:
        """The values of these keys as text, or else all the keys."""
        try:
            if keys is None:
                return pl.read_ndjson("\n".join(lines["line"]).encode())
            kind = pl.Struct(dict.fromkeys(keys, pl.String))
            values = lines["line"].str.json_decode(kind).struct.unnest()
            if len(values) == len(lines):
                return values
        except pl.exceptions.PolarsError:
            pass
        faults = lines.filter(
            _LINE.str.json_path_match("$").is_null() | ~_LINE.str.starts_with("{")
        )
        if len(faults):
            number, line = faults.select("number", "line").row(0)
            hint = "; write null for NaN and Infinity" * ("NaN" in line or "Infinity" in line)
            raise InputError(f"{place(number)} is not one whole JSON object{hint}")
        raise InputError(f"{path}: each key must hold text or a number on every line")

    every = (block.lines().filter(_LINE != "") for block in blocks(path))
    top = next(every, pl.DataFrame())
    header = decoded(top.head(HEADER_ROWS), None).columns if len(top) else []
    keys = [header[position] for position in find_header([header], wanted, str(path)).positions]

    def batches() -> Iterator[pl.DataFrame]:
        for lines in itertools.chain([top], every):
            values = decoded(lines, keys).rename(lambda key: str(keys.index(key)))
            empty = lines.filter(values.select(pl.all_horizontal(pl.all().is_null())).to_series())
            if len(empty):
                raise InputError(f"{place(empty['number'][0])} has none of the keys {keys}")
            yield values.insert_column(0, lines["number"])

    return Table(str(path), wanted, batches(), place)
