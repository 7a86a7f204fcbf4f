"""Names and numbers as they are shown to people."""

import math
import re
from collections.abc import Sequence
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal
from functools import partial

# A number of 15 digits or more, as arithmetic leaves them, that is no part of a longer word.
_LONG_FLOAT = re.compile(r"(?<![\w.])(?=[\d.]{16,22}(?![\d.]))\d+\.\d+(e[+-]\d\d)?(?![\w.])")


def printable(name: object) -> str:
    """A user's name for something on one line, with control characters spelled out."""
    return "".join(
        character if character.isprintable() else ascii(character)[1:-1] for character in str(name)
    )


def with_short_floats(labels: Sequence[str]) -> list[str]:
    """The labels with their long numbers rounded, but never so far that two become one."""
    for digits in (5, 8, 11):
        short = [_LONG_FLOAT.sub(partial(_rounded, digits), label) for label in labels]
        if len(set(short)) == len(set(labels)):
            return short
    return list(labels)


def duration(seconds: float) -> str:
    """A rough length of time, in the largest unit that it holds twice."""
    for unit, length in (("days", 86_400), ("h", 3_600), ("min", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{math.ceil(seconds)} s"


def upper_bound(bound: float) -> str:
    """Three digits, rounded up so that what is shown is still a bound."""
    return _three_digits(bound, ROUND_CEILING)


def lower_bound(bound: float) -> str:
    """Three digits, rounded down so that what is shown is still a bound."""
    return _three_digits(bound, ROUND_FLOOR)


class RewardFormat:
    """Rewards to the decimal place that matters at an epsilon, however large their offset."""

    def __init__(self, epsilon: float) -> None:
        self._places = max(0, 1 - math.floor(math.log10(epsilon))) if epsilon > 0 else 6

    def estimate(self, value: float) -> str:
        """The nearest figure."""
        return "unknown" if math.isnan(value) else f"{value:z.{self._places}f}"

    def interval(self, lower: float, upper: float) -> str:
        """Both ends, rounded outwards."""
        return f"[{self._end(lower, ROUND_FLOOR)}, {self._end(upper, ROUND_CEILING)}]"

    def _end(self, value: float, rounding: str) -> str:
        if not math.isfinite(value):
            return str(value)
        # Floating-point dust must not turn an exact 0.5 into [0.499, 0.501].
        dusted = round(float(value), self._places + 6)
        steps = _decimal(dusted).scaleb(self._places).to_integral_value(rounding)
        return f"{steps.scaleb(-self._places):z.{self._places}f}"


def _rounded(digits: int, number: re.Match[str]) -> str:
    # A large number keeps its whole part and some decimals.
    return f"{float(number[0]):.{max(digits, number[0].index('.') + 3)}g}"


def _three_digits(value: float, rounding: str) -> str:
    return f"{float(Context(prec=3, rounding=rounding).plus(_decimal(value))):zg}"


def _decimal(value: float) -> Decimal:
    # Through text, or 0.05 would be a hair above itself and round up to 0.0501.
    return Decimal(f"{value:.15g}")
