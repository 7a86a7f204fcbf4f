"""`equiprobe complexity`."""

from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from equiprobe.cli import options
from equiprobe.cli.process import ExitStatus, reporting_errors, reserve_stdout, tell
from equiprobe.core.errors import InputError

if TYPE_CHECKING:
    from equiprobe.theory.complexity.arguments import Models


def complexity(
    models: Annotated[
        str,
        Argument(
            metavar="CLASS",
            help="A class saved as JSON, or file.py:name, where name is a ModelClass, a GameClass "
            "or a function of no arguments that returns one.",
        ),
    ],
    concept: Annotated[
        str, Option(metavar="NAME", help="For a class of games: nash, pure-nash, ce or cce.")
    ] = "nash",
    epsilon: Annotated[
        float | None,
        Option(
            metavar="GAP",
            help="The gap aimed for, in reward units.  [default: as for learn]",
        ),
    ] = None,
    delta: Annotated[
        float, Option(metavar="CHANCE", help="The chance allowed for missing it; below 0.1.")
    ] = 0.05,
    time_limit: Annotated[
        float, Option(metavar="SECONDS", help="Report the bounds reached by then.")
    ] = 10.0,
    plot: Annotated[
        str | None, Option(metavar="PATH", help="Save the plots, as .png, .svg or .pdf.")
    ] = None,
    as_json: options.AsJson = False,
) -> None:
    """Say how hard a class of models is, before any sample is drawn.

    Exit status: 0 done, 2 bad input, 3 no amount of sampling can reach epsilon.
    """
    from equiprobe.reports.hardness import assessment_json, print_assessment
    from equiprobe.theory.complexity.assessment import assess

    with reporting_errors():
        if plot is not None:
            from equiprobe.core.results.writing import check_output
            from equiprobe.reports.figures import plot_target, save_plot
            from equiprobe.reports.hardness_plots import draw

            target = plot_target(plot)
            check_output(plot, models)
        json_output = reserve_stdout() if as_json else None
        assessment = assess(_find_class(models), concept, epsilon, delta, time_limit)
        if json_output is None:
            print_assessment(assessment)
        else:
            with json_output:
                json_output.write(assessment_json(assessment))
        if plot is not None:
            save_plot(lambda: draw(assessment), target, dpi=150)
            tell(f"Saved the plots to {target}")
    raise typer.Exit(ExitStatus.NOT_CERTIFIED if assessment.is_hopeless else ExitStatus.DONE)


def _find_class(argument: str) -> "Models":
    from equiprobe.cli.game_argument import Wanted, find_in_file
    from equiprobe.formats import read_class
    from equiprobe.theory.classes.game import SampledClass
    from equiprobe.theory.classes.kinds import GameClass, ModelClass

    if argument.endswith(".py"):
        raise InputError(f"say which class in the file to use, as in {argument}:models")
    file, _, name = argument.rpartition(":")
    if not file.endswith(".py"):
        return read_class(argument)
    kinds = (ModelClass, GameClass, SampledClass)
    example = "models = ep.ModelClass(observations, values)"
    wanted = Wanted("a ModelClass or GameClass", lambda value: isinstance(value, kinds), example)
    models: Models = find_in_file(file, name, wanted)
    return models
