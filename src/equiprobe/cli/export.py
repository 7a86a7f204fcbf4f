"""`equiprobe export`."""

import threading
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

    line, finished = f"Opening {store}", threading.Event()

    def note(read: int, total: int) -> None:
        nonlocal line
        line = f"Read {read:,} of {total:,} samples" if read < total else f"Writing {table}"

    def keep_telling() -> None:
        while not finished.wait(SECONDS_BETWEEN_LINES):
            tell(line)

    # A thread, since a workbook is packed in one long call.
    threading.Thread(target=keep_telling, daemon=True).start()
    with reporting_errors():
        try:
            count = export_samples(store, table, progress=note)
        finally:
            finished.set()
    tell(f"Wrote {count:,} samples to {table}")
