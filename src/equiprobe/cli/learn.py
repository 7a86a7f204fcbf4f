"""`equiprobe learn`."""

from contextlib import nullcontext
from typing import Annotated

import typer
from typer import Argument, Option

from equiprobe.cli.exits import ExitStatus, reporting_errors


def _list_catalog(asked: bool) -> None:
    if asked:
        from equiprobe import catalog
        from equiprobe.api.methods import as_problem
        from equiprobe.reports.terminal import plain_console, table

        rows = [
            (name, " x ".join(map(str, as_problem(catalog.get(name)).actions.shape)), summary)
            for name, summary in catalog.summaries().items()
        ]
        plain_console().print(table(["game", "actions", "about"], rows))
        raise typer.Exit


def learn(
    game: Annotated[
        str,
        Argument(
            metavar="GAME",
            help="A catalog name (see --list), or file.py:name, where name is a SampledGame, "
            "models.sampled(observe), or a function of no arguments that returns one.",
        ),
    ],
    concept: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="nash, pure-nash, ce or cce.  [default: nash, or cce where that is out of reach]",
        ),
    ] = None,
    method: Annotated[
        str,
        Option(metavar="NAME", help="adaptive; for a class of models also uniform, e2d+ or maexo."),
    ] = "adaptive",
    epsilon: Annotated[
        float | None,
        Option(
            metavar="GAP",
            help="The gap to certify, in the game's reward units.  [default: 5% of their range]",
        ),
    ] = None,
    delta: Annotated[
        float, Option(metavar="CHANCE", help="The chance allowed for a wrong bound.")
    ] = 0.05,
    seed: Annotated[
        int | None, Option(metavar="N", help="Repeats a run.  [default: drawn, and shown]")
    ] = None,
    budget: Annotated[
        float | None, Option(metavar="CALLS", help="The most simulator calls, such as 5000 or 1e6.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    save: Annotated[
        str | None,
        Option(metavar="PATH", help="Save the result as JSON, also after a failure or Ctrl-C."),
    ] = None,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
    list_catalog: Annotated[
        bool, Option("--list", help="List the catalog.", callback=_list_catalog, is_eager=True)
    ] = False,
) -> None:
    """Find and certify an equilibrium of a simulator.

    Exit status: 0 certified, 1 the simulator failed, 2 bad input, 3 ended without reaching epsilon.
    """
    from equiprobe.api.sampled import learn as learn_game
    from equiprobe.cli.game_argument import find_game
    from equiprobe.cli.output import Output
    from equiprobe.games.validation import as_count
    from equiprobe.reports import ProgressLine
    from equiprobe.runs import RewardError, SimulatorError

    with reporting_errors():
        calls = None if budget is None else as_count(budget, "budget")
        output = Output(as_json=as_json, save=save, quiet=quiet)
        sampled = find_game(game)
        try:
            with nullcontext() if quiet else ProgressLine(calls) as progress:
                result = learn_game(
                    sampled,
                    concept,
                    method=method,
                    epsilon=epsilon,
                    delta=delta,
                    seed=seed,
                    budget=calls,
                    progress=progress,
                )
        except (SimulatorError, RewardError) as error:
            if error.result is not None:
                output.salvage(error.result)
            raise
        output.deliver(result)
    raise typer.Exit(ExitStatus.DONE if result.certified else ExitStatus.NOT_CERTIFIED)
