"""Chess games in PGN, whose tags are the columns."""

import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from equiprobe.core.errors import InputError
from equiprobe.formats.tables.records import in_batches
from equiprobe.formats.tables.table import HEADER_ROWS, Table, find_header, placing

_ESCAPED = re.compile(r'\\(["\\])')


def open_pgn(path: Path, wanted: Sequence[str]) -> Table:
    """The wanted tags must turn up within the first games."""
    header = pgn_tags(path)
    tags = [header[position] for position in find_header([header], wanted, str(path)).positions]
    records, place = (
        (list(map(game.get, tags)) for game in _games(path)),
        placing(str(path), "game"),
    )
    return Table(str(path), wanted, in_batches(records, tags, place), place)


def pgn_tags(path: Path) -> list[str]:
    """The names of the tags in the first games."""
    return list({tag: None for game in itertools.islice(_games(path), HEADER_ROWS) for tag in game})


def _games(path: Path) -> Iterator[dict[str, str]]:
    from pgn_read.core.tagpair_parser import PGNTagPair, TagPairGame

    try:
        with path.open(encoding="utf-8-sig") as file:
            for game in PGNTagPair(TagPairGame).read_games(file, size=1_000_000):
                yield {tag: _ESCAPED.sub(r"\1", value) for tag, value in game.pgn_tags.items()}
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8 text; save the file as UTF-8") from None
