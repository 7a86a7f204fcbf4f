"""The command's verbs and its own options."""

import io
import sys
from typing import Annotated

import typer

from equiprobe.cli.certify import certify
from equiprobe.cli.complexity import complexity
from equiprobe.cli.export import export
from equiprobe.cli.learn import learn
from equiprobe.cli.report import report
from equiprobe.cli.reproduce import reproduce
from equiprobe.cli.solve import solve

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)
app.command(no_args_is_help=True)(learn)
app.command(no_args_is_help=True)(certify)
app.command(no_args_is_help=True)(solve)
app.command(no_args_is_help=True)(report)
app.command(no_args_is_help=True)(complexity)
app.command()(reproduce)
app.command(no_args_is_help=True)(export)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"equiprobe {version('equiprobe')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_show_version, is_eager=True),
    ] = False,
) -> None:
    """Certified equilibria of games that can only be sampled.

    To see it work, run: equiprobe learn blotto
    """


def main() -> None:
    """Run the command on `sys.argv`."""
    # A name that the terminal's encoding lacks must not cost the user their result.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app(prog_name="equiprobe")
