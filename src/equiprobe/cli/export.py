"""`equiprobe export`."""

import time
from typing import Annotated

from typer import Argument

from equiprobe.cli.exits import reporting_errors, tell

SECONDS_BETWEEN_LINES = 3.0


def export(
    store: Annotated[str, Argument(metavar="STORE", help="The file that --store named.")],
    table: Annotated[
        str,
        Argument(metavar="TABLE", help="Where to write: a .csv, .tsv, .parquet, .jsonl or .xlsx."),
    ],
) -> None:
    """Write a store's samples as a table, with one row per call."""
    from equiprobe.runs.store.exporting import export_samples

    due = time.monotonic() + SECONDS_BETWEEN_LINES

    def report(read: int, total: int) -> None:
        nonlocal due
        if time.monotonic() >= due:
            tell(f"Read {read:,} of {total:,} samples")
            due = time.monotonic() + SECONDS_BETWEEN_LINES

    with reporting_errors():
        tell(f"Wrote {export_samples(store, table, progress=report):,} samples to {table}")
