"""Numbers from a table, with a decimal point or a decimal comma."""

import polars as pl

from equiprobe.core.errors import InputError
from equiprobe.formats.tables.table import Column

# 1,234 and 1.234 are each a little over one in some countries, and over a thousand in others.
_COULD_BE_THOUSANDS = r"^[+\-]?[1-9]\d{0,2}[.,]\d{3}$"
# Thousands beyond doubt: parted by spaces, or by one mark where the other one follows.
GROUPED = r"^[+\-]?\d{1,3}((,\d{3})+\.\d+|(\.\d{3})+,\d+|(\s\d{3})+([.,]\d+)?)$"


class NumberReader:
    """Reads a table's numbers a batch at a time. `finish` then refuses them if they are ambiguous.

    A table's separator implies a decimal mark: a comma after semicolons, and otherwise a point.
    The other mark is taken too, once some number shows that it does not group thousands.
    Once either mark is seen to be decimal, the other may not stand where it could group them.
    """

    def __init__(self, separator: str | None) -> None:
        self._usual, self._other = ",." if separator == ";" else ".,"
        self._decimal_marks: set[str] = set()
        self._doubts: dict[str, InputError] = {}

    def read(self, column: Column) -> pl.Series:
        """The column as finite floats."""
        values = column.values
        if values.dtype == pl.String:
            numbers = values.cast(pl.Float64, strict=False)
            if numbers.has_nulls():
                values = _ungrouped(values.str.replace("\N{MINUS SIGN}", "-", literal=True))
                numbers = values.str.replace(",", ".", literal=True)
            self._note_marks(column._replace(values=values))
            values = numbers
        elif not values.dtype.is_numeric() and values.dtype != pl.Boolean:
            values = values.cast(pl.String)
        numbers = values.cast(pl.Float64, strict=False)
        column.refuse(~numbers.is_finite().fill_null(False), "is not a finite number")
        return numbers

    def finish(self) -> None:
        """Refuse numbers whose mark could as well group thousands."""
        if self._other in self._doubts and (
            self._decimal_marks != {self._other} or self._usual in self._doubts
        ):
            raise self._doubts[self._other]
        if self._usual in self._doubts and self._other in self._decimal_marks:
            raise self._doubts[self._usual]

    def _note_marks(self, column: Column) -> None:
        text = column.values.str
        for mark in ".,":
            if mark in self._decimal_marks and mark in self._doubts:
                continue
            if not (marked := text.contains(mark, literal=True)).any():
                continue
            doubtful = marked & text.contains(_COULD_BE_THOUSANDS)
            if (marked & ~doubtful).any():
                self._decimal_marks.add(mark)
            if mark not in self._doubts and doubtful.any():
                self._doubts[mark] = column.error(
                    doubtful,
                    f"is ambiguous, since {mark!r} could group thousands; write all decimals with "
                    f"{self._usual!r}, and thousands with no mark",
                )


def _ungrouped(text: pl.Series) -> pl.Series:
    grouped = text.str.contains(GROUPED)
    if not grouped.any():
        return text
    # The last mark is the decimal one, and is kept.
    digits = text.str.replace_all(r"([.,]\d+$)|[\s.,]", "$1")
    return digits.zip_with(grouped.fill_null(False), text)
