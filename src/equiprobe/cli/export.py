"""`equiprobe export`."""

from typing import Annotated

from typer import Argument

from equiprobe.cli.process import reporting_errors, tell
from equiprobe.core.heartbeat import throttled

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

    def report(read: int, total: int) -> None:
        tell(f"Read {read:,} of {total:,} samples")

    with reporting_errors():
        count = export_samples(store, table, progress=throttled(report, SECONDS_BETWEEN_LINES))
        tell(f"Wrote {count:,} samples to {table}")
