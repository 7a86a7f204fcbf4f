"""Numbers from a table, with a decimal point or a decimal comma."""

import polars as pl

from equiprobe.errors import InputError
from equiprobe.formats.tables.table import Column

# 1,234 and 1.234 are each a little over one in some countries, and over a thousand in others.
_COULD_BE_THOUSANDS = r"^[+\-−]?[1-9]\d{0,2}[.,]\d{3}$"  # noqa: RUF001 (a typeset minus)


class NumberReader:
    """Reads a table's numbers a batch at a time. `finish` then refuses them if they are ambiguous.

    A table's separator implies a decimal mark: a comma after semicolons, and otherwise a point.
    The other mark is taken too, once some number shows that it does not group thousands.
    """

    def __init__(self, separator: str | None) -> None:
        self._usual, self._other = ",." if separator == ";" else ".,"
        self._usual_seen = self._other_is_decimal = False
        self._doubt: tuple[Column, pl.Series] | None = None

    def read(self, column: Column) -> pl.Series:
        """The column as finite floats."""
        values = column.values
        if values.dtype == pl.String:
            self._note_marks(column)
            if values.cast(pl.Float64, strict=False).has_nulls():
                values = values.str.replace_many([",", "\N{MINUS SIGN}"], [".", "-"])
        elif not values.dtype.is_numeric() and values.dtype != pl.Boolean:
            values = values.cast(pl.String)
        numbers = values.cast(pl.Float64, strict=False)
        column.refuse(~numbers.is_finite().fill_null(False), "is not a finite number")
        return numbers

    def finish(self) -> None:
        """Refuse numbers whose mark could as well group thousands."""
        if self._doubt and (self._usual_seen or not self._other_is_decimal):
            raise self._ambiguity(*self._doubt)

    def _note_marks(self, column: Column) -> None:
        text = column.values.str
        self._usual_seen = self._usual_seen or text.contains(self._usual, literal=True).any()
        marked = text.contains(self._other, literal=True)
        if marked.any():
            doubtful = marked & text.contains(_COULD_BE_THOUSANDS)
            self._other_is_decimal |= (marked & ~doubtful).any()
            if self._doubt is None and doubtful.any():
                self._doubt = column, doubtful

    def _ambiguity(self, column: Column, doubtful: pl.Series) -> InputError:
        return column.error(
            doubtful,
            f"is ambiguous, since {self._other!r} could group thousands; write decimals with "
            f"{self._usual!r}, and thousands with no mark",
        )
