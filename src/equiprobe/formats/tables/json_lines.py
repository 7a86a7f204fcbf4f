"""JSON objects, whose keys are the columns: one on each line, or all in one array."""

import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

import polars as pl

from equiprobe.core.errors import InputError
from equiprobe.formats.tables.records import in_batches
from equiprobe.formats.tables.table import HEADER_ROWS, Table, find_header, placing
from equiprobe.formats.tables.text import Block, blocks

# An array's text is read whole.
MAX_ARRAY_BYTES = 2_000_000_000
_PUNCTUATION = re.compile(r"\s*(.?)\s*")
_LINE = pl.col("line").str.strip_chars(" \t\r")


def open_json_lines(path: Path, wanted: Sequence[str]) -> Table:
    """The wanted keys must turn up within the first objects."""
    place = placing(str(path), "line")
    header = list({key: None for own in _first_objects(path) for key in own})
    keys = [header[position] for position in find_header([header], wanted, str(path)).positions]
    if _is_array(path):
        place = placing(str(path), "item")
        return Table(str(path), wanted, _array_batches(path, keys, place), place)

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


def plain_keys(path: Path) -> list[str]:
    """The keys of the first objects that hold no list or object."""
    items = [item for own in _first_objects(path) for item in own.items()]
    nested = {key for key, value in items if isinstance(value, list | dict)}
    return list({key: None for key, _ in items if key not in nested})


def _is_array(path: Path) -> bool:
    with path.open(encoding="utf-8-sig", errors="replace") as file:
        return file.read(10_000).lstrip().startswith("[")


def _array(path: Path) -> Iterator[dict[str, Any]]:
    """The objects one by one, since together they would take many times the memory."""
    if path.stat().st_size > MAX_ARRAY_BYTES:
        raise InputError(f"{path} is an array of over {MAX_ARRAY_BYTES:,} bytes; use JSON Lines")
    # Numbers stay as they were written, like those of any other text file.
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
    try:
        text, end, expected = path.read_text("utf-8-sig"), 0, "["
        while (mark := _PUNCTUATION.match(text, end)) and mark[1] == expected:
            item, end = decoder.raw_decode(text, mark.end())
            if not isinstance(item, dict):
                raise json.JSONDecodeError("Expecting an object", text, mark.end())
            yield item
            expected = ","
        if text[end:].strip() != "]":
            raise json.JSONDecodeError("Expecting ',' or a final ']'", text, end)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not one JSON array of objects: {error}") from None


def _array_batches(
    path: Path, keys: list[str], place: Callable[[int], str]
) -> Iterator[pl.DataFrame]:
    def text(value: Any) -> str | None:
        return value if value is None or isinstance(value, str) else json.dumps(value)

    return in_batches(([text(item.get(key)) for key in keys] for item in _array(path)), keys, place)


def _first_objects(path: Path) -> list[dict[str, Any]]:
    if _is_array(path):
        return list(itertools.islice(_array(path), HEADER_ROWS))
    for block in blocks(path):
        if len(lines := _filled(block).head(HEADER_ROWS)):
            try:
                # Polars would want one type for each key, also for those that are not wanted.
                return [{**json.loads(line)} for line in lines["line"]]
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
