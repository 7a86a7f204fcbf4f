"""`equiprobe export`."""

from typing import Annotated

from typer import Argument

from equiprobe.cli.exits import reporting_errors, tell


def export(
    store: Annotated[str, Argument(metavar="STORE", help="The file that --store named.")],
    table: Annotated[
        str,
        Argument(metavar="TABLE", help="Where to write: a .csv, .tsv, .parquet, .jsonl or .xlsx."),
    ],
) -> None:
    """Write a store's samples as a table, with one row per call."""
    from equiprobe.runs.store.exporting import export_samples

    with reporting_errors():
        tell(f"Wrote {export_samples(store, table):,} samples to {table}")
