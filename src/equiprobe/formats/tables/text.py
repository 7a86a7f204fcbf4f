"""A text file in blocks of whole lines. Polars would map it into memory all at once."""

import codecs
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl

from equiprobe.core.errors import InputError

BLOCK_BYTES = 8_000_000
MAX_ROW_BYTES = 10_000_000


class Block(NamedTuple):
    """Some lines of UTF-8, and the number of the first."""

    first: int
    content: bytes

    def lines(self) -> pl.DataFrame:
        """The columns "number" and "line"."""
        return pl.read_lines(self.content, row_index_name="number", row_index_offset=self.first)


def blocks(path: Path, skipped: int = 0, *, quoted: bool = False) -> Iterator[Block]:
    """The lines after the `skipped` ones. If `quoted`, no block ends between quotation marks."""
    # Latin-1 leaves each byte as it is, so this only turns every kind of line end into "\n".
    with path.open(encoding="latin-1") as file:
        for _ in range(skipped):
            file.readline()
        first = skipped + 1
        while text := file.read(BLOCK_BYTES):
            rest = [file.readline(MAX_ROW_BYTES)]
            if len(rest[0]) == MAX_ROW_BYTES:
                number = first + text.count("\n")
                raise InputError(f"{path}, line {number} is over {MAX_ROW_BYTES:,} bytes long")
            is_open, room = quoted and (text.count('"') + rest[0].count('"')) % 2, MAX_ROW_BYTES
            while is_open and rest[-1] and room > 0:
                rest.append(file.readline(MAX_ROW_BYTES))
                is_open, room = is_open ^ rest[-1].count('"') % 2, room - len(rest[-1])
            content = "".join([text, *rest]).encode("latin-1").removeprefix(codecs.BOM_UTF8)
            _check_encoding(path, Block(first, content))
            yield Block(first, content)
            first += content.count(b"\n")


def first_lines(path: Path, count: int) -> list[str]:
    """The lines at the top of a text file."""
    every = (line for block in blocks(path) for line in block.lines()["line"].head(count))
    return list(itertools.islice(every, count))


def _check_encoding(path: Path, block: Block) -> None:
    fault = block.content.find(b"\0")
    try:
        block.content.decode("utf-8")
    except UnicodeDecodeError as error:
        fault = error.start
    if fault >= 0:
        number = block.first + block.content.count(b"\n", 0, fault)
        raise InputError(f"{path}, line {number} is not UTF-8 text; save the file as UTF-8")
