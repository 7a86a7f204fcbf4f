"""The words of a Gambit file, read from left to right, with errors that give their place."""

import re
import reprlib
from array import array
from collections.abc import Iterator
from itertools import islice
from typing import NoReturn

import numpy as np

from equiprobe.core.arrays import Floats
from equiprobe.core.errors import InputError

_STRING = r'"[^"\\]*(?:\\.[^"\\]*)*"'
_TOKEN = re.compile(rf'\s*({_STRING}|[{{}}",]|[^\s{{}}",]*)', re.DOTALL)
_OUTCOME = re.compile(rf"\s*\{{\s*{_STRING}([-+0-9eE./,\s]*)\}}", re.DOTALL)
_WORD = re.compile(r"\S+")
_SPACE = re.compile(r"\s|\Z")
# Python would also take "nan", "1_000" and the digits of other scripts.
_FOREIGN = re.compile(r"[^-+0-9eE./\s]")
# Numbers are split into words a piece at a time, since a word takes far more memory than a float.
_PIECE_LENGTH = 1 << 20


class Scanner:
    """A position in the text of a file."""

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
