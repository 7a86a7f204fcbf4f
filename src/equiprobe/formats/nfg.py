"""Gambit's `.nfg` files. The first player's strategy changes fastest in them."""

import math
import re
import reprlib
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from typing import NoReturn

import numpy as np

from equiprobe.arrays import Floats
from equiprobe.core.errors import InputError
from equiprobe.core.normal_form import NormalFormGame
from equiprobe.core.validation import MAX_TABLE_ENTRIES

# Any more would need players with a single strategy, to stay within the size of a table.
MAX_PLAYERS = 30
_LINES_PER_PIECE = 10_000
_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf'\s*({_STRING}|[{{}}",]|[^\s{{}}",]*)', re.DOTALL)
_OUTCOME = re.compile(rf"\s*\{{\s*{_STRING}([-+0-9eE./,\s]*)\}}", re.DOTALL)
_WORD = re.compile(r"\S+")
_SPACE = re.compile(r"\s|\Z")
# Python would also take "nan", "1_000" and the digits of other scripts.
_FOREIGN = re.compile(r"[^-+0-9eE./\s]")
# Numbers are split into words a piece at a time, since a word takes far more memory than a float.
_PIECE_LENGTH = 1 << 20


def read_nfg(path: Path) -> NormalFormGame:
    """The game in a file."""
    try:
        return parse_nfg(path.read_text("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise InputError(f"byte {error.start + 1:,} is not UTF-8; save the file as UTF-8") from None


def parse_nfg(text: str) -> NormalFormGame:
    """The game in a file's text, which lists either payoffs or outcomes."""
    scanner = _Scanner(text)
    players, actions = _header(scanner)
    shape = [own if isinstance(own, int) else len(own) for own in actions]
    profile_count = math.prod(shape)
    if len(players) * profile_count > MAX_TABLE_ENTRIES:
        raise InputError(
            f"the header claims {' x '.join(map(str, shape))} strategies, which is over the limit "
            f"of {MAX_TABLE_ENTRIES:,} payoffs"
        )
    if scanner.peek().startswith('"'):
        scanner.string("a comment")
    if scanner.accept("{"):
        payoffs = _outcome_body(scanner, len(players), profile_count)
    else:
        payoffs = _exactly(len(players) * profile_count, scanner, "payoff")
    table = payoffs.reshape(*reversed(shape), len(players)).T
    return NormalFormGame(table, actions, players=distinct(players, "player "))


def nfg_bytes(game: NormalFormGame) -> bytes:
    """The file for a game, with a profile on each line and payoffs that read back exactly."""
    return b"".join(piece.encode(errors="backslashreplace") for piece in _pieces(game))


def distinct(labels: Iterable[str], prefix: str = "") -> list[str]:
    """An empty label becomes `prefix` and its position from 1, and a second "x" becomes "x (2)"."""
    filled = [label or f"{prefix}{position}" for position, label in enumerate(labels, start=1)]
    taken, copies = set(filled), Counter[str]()
    names = []
    for label in filled:
        copies[label] += 1
        if copies[label] == 1:
            names.append(label)
            continue
        while f"{label} ({copies[label]})" in taken:
            copies[label] += 1
        names.append(f"{label} ({copies[label]})")
    return names


class _Scanner:
    """Reads the words of a file from left to right, with errors that give their place."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._position = 0

    def peek(self) -> str:
        """The next word, brace, comma or quoted string; empty at the end."""
        return self._next()[1]

    def accept(self, *tokens: str) -> bool:
        """Move past the next token if it is one of these."""
        found = self._next()
        if found[1] in tokens:
            self._position = found.end()
        return found[1] in tokens

    def expect(self, *tokens: str) -> None:
        """Move past the next token, which must be one of these."""
        if not self.accept(*tokens):
            self.refuse(" or ".join(map(repr, tokens)))

    def string(self, what: str) -> str:
        """The text between the next pair of quotes."""
        found = self._next()
        if found[1] == '"':
            self.fail("this quote is never closed")
        if not found[1].startswith('"'):
            self.refuse(f"{what} in double quotes")
        self._position = found.end()
        return re.sub(r'\\(["\\])', r"\1", found[1][1:-1])

    def strings(self, what: str) -> list[str]:
        """A list of strings in braces."""
        self.expect("{")
        strings = []
        while not self.accept("}"):
            strings.append(self.string(f"'}}' or {what}"))
        return strings

    def count(self, what: str) -> int:
        """A whole number."""
        word = self.peek()
        if not re.fullmatch(r"\+?[0-9]{1,100}", word):
            self.refuse(what)
        self.accept(word)
        return int(word)

    def outcome(self, player_count: int) -> list[float]:
        """The payoffs in `{ "name" 1, 2 }`."""
        found = _OUTCOME.match(self._text, self._position)
        try:
            payoffs = list(map(_number, found[1].replace(",", " ").split())) if found else []
        except (ValueError, ArithmeticError):
            payoffs = []
        if found is None or len(payoffs) != player_count:
            self._find_fault_in_outcome(player_count)
        self._position = found.end()
        return payoffs

    def numbers_to_end(self, what: str) -> Floats:
        """All that is left of the file. The position stays, for `fail_at_word`."""
        numbers = array("d")
        for piece in self._pieces():
            words = piece.split()
            try:
                if _FOREIGN.search(piece):
                    raise ValueError(piece)
                numbers.fromlist(list(map(_number if "/" in piece else float, words)))
            except (ValueError, ArithmeticError):
                index, word = next(pair for pair in enumerate(words) if not _is_number(pair[1]))
                self.fail_at_word(len(numbers) + index, _expected(what, word))
        return np.frombuffer(numbers)

    def refuse(self, expected: str) -> NoReturn:
        """Say what the next token should have been."""
        self.fail(_expected(expected, self.peek()))

    def fail_at_word(self, index: int, message: str) -> NoReturn:
        """Blame the word that comes so many after the next one."""
        words = _WORD.finditer(self._text, self._position)
        self._position = next(islice(words, index, None)).start()
        self.fail(message)

    def fail(self, message: str) -> NoReturn:
        """Blame the next token."""
        start = self._next().start(1)
        line = self._text.count("\n", 0, start) + 1
        column = start - self._text.rfind("\n", 0, start)
        raise InputError(f"line {line}, column {column}: {message}") from None

    def _next(self) -> re.Match[str]:
        found = _TOKEN.match(self._text, self._position)
        assert found is not None  # the pattern also matches nothing at all
        return found

    def _pieces(self) -> Iterator[str]:
        start = self._position
        while start < len(self._text):
            space = _SPACE.search(self._text, start + _PIECE_LENGTH)
            assert space is not None  # the pattern also matches the end
            yield self._text[start : space.end()]
            start = space.end()

    def _find_fault_in_outcome(self, player_count: int) -> NoReturn:
        if not self.accept("{"):
            self.refuse("'{' to begin an outcome, or '}' to end them")
        self.string("the outcome's name")
        for player in range(player_count):
            if not _is_number(self.peek()):
                self.refuse(f"payoff {player + 1} of {player_count}")
            self.accept(self.peek())
            self.accept(",")
        self.refuse(f"'}}' after the {player_count} payoffs of an outcome")


def _header(scanner: _Scanner) -> tuple[list[str], list[int | list[str]]]:
    if scanner.peek() == "EFG":
        scanner.fail("this is a game tree; have Gambit export its strategic form")
    scanner.expect("NFG")
    scanner.expect("1")
    scanner.expect("R", "D")
    scanner.string("the title")
    players = scanner.strings("a player's name")
    if not 1 <= len(players) <= MAX_PLAYERS:
        scanner.fail(f"a game needs 1 to {MAX_PLAYERS} players, not {len(players):,}")
    scanner.expect("{")
    actions = [_strategies(scanner, number) for number in range(1, len(players) + 1)]
    if not scanner.accept("}"):
        scanner.refuse(f"'}}' after the strategies of the {len(players)} players")
    return players, actions


def _strategies(scanner: _Scanner, number: int) -> int | list[str]:
    own: int | list[str]
    if scanner.peek() == "{":
        own = distinct(scanner.strings("a strategy's name"))
    else:
        own = scanner.count(f"the strategies of player {number}, as a count or a list")
    if not own:
        scanner.fail(f"player {number} has no strategy")
    return own


def _outcome_body(scanner: _Scanner, player_count: int, profile_count: int) -> Floats:
    listed = array("d", [0.0] * player_count)  # outcome 0 pays nothing
    while not scanner.accept("}"):
        listed.fromlist(scanner.outcome(player_count))
    outcomes = np.frombuffer(listed).reshape(-1, player_count)
    chosen = _exactly(profile_count, scanner, "outcome number")
    faults = np.flatnonzero((chosen < 0) | (chosen >= len(outcomes)) | (chosen != np.floor(chosen)))
    if len(faults):
        scanner.fail_at_word(
            int(faults[0]),
            f"there is no outcome {chosen[faults[0]]:.15g}; the file lists {len(outcomes) - 1:,}",
        )
    return outcomes[chosen.astype(np.intp)]


def _exactly(count: int, scanner: _Scanner, noun: str) -> Floats:
    numbers = scanner.numbers_to_end(f"the next {noun}")
    mismatch = f"the header calls for {count:,} {noun}s, but the file has {len(numbers):,}"
    if len(numbers) > count:
        scanner.fail_at_word(count, mismatch)
    if len(numbers) < count:
        raise InputError(mismatch)
    return numbers


def _pieces(game: NormalFormGame) -> Iterator[str]:
    # Counts, and this layout of lines, are the only form that OpenSpiel reads.
    strategies = map(str, game.actions.shape) if game.actions.unnamed else map(_list, game.actions)
    yield f'NFG 1 R ""\n{_list(game.players)} {{ {" ".join(strategies)} }}\n\n'
    profiles = game.payoffs.T.reshape(-1, len(game.players))
    line = " ".join(["%r"] * len(game.players)) + "\n"
    for start in range(0, len(profiles), _LINES_PER_PIECE):
        rows = profiles[start : start + _LINES_PER_PIECE]
        text = line * len(rows) % tuple(rows.ravel().tolist())
        # Older releases of Gambit read no plus sign.
        yield text.replace(".0 ", " ").replace(".0\n", "\n").replace("+", "")


def _list(names: Iterable[object]) -> str:
    # Gambit misreads a doubled backslash, so one is doubled only where it would begin an escape.
    escaped = (re.sub(r'"|\\(?=["\\]|\Z)', r"\\\g<0>", str(name)) for name in names)
    return "{ " + " ".join(f'"{name}"' for name in escaped) + " }"


def _number(word: str) -> float:
    if "/" not in word:
        return float(word)
    numerator, denominator = word.split("/")
    # Dividing the integers rounds once, however many digits they have.
    return int(numerator) / int(denominator)


def _is_number(word: str) -> bool:
    try:
        _number(word)
    except (ValueError, ArithmeticError):
        return False
    return not _FOREIGN.search(word)


def _expected(what: str, found: str) -> str:
    return f"expected {what}, not {reprlib.repr(found) if found else 'the end of the file'}"
