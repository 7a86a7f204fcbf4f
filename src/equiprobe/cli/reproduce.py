"""`equiprobe reproduce`."""

from typing import Annotated

from typer import Argument, Option

from equiprobe.cli.process import reporting_errors, reserve_stdout, tell


def reproduce(
    name: Annotated[
        str | None,
        Argument(metavar="[NAME]", help="An experiment, or all. Without one, they are listed."),
    ] = None,
    quick: Annotated[
        bool, Option("--quick", help="Use smaller sizes. Without a name, run them all.")
    ] = False,
    figures: Annotated[
        str, Option(metavar="FOLDER", help="Where each figure is saved, as NAME.png.")
    ] = "equiprobe-figures",
    seed: Annotated[int, Option(metavar="N", min=0, help="Seeds the experiments.")] = 0,
    as_json: Annotated[bool, Option("--json", help="Print the findings as one object.")] = False,
) -> None:
    """Check the claims of the paper behind equiprobe, in numbers and figures.

    Exit status: 0 done, whether or not the claims hold; 2 bad input.
    """
    import numpy as np

    from equiprobe.reports.experiments import select
    from equiprobe.reports.experiments.output import (
        Outcome,
        outcomes_json,
        print_list,
        print_outcome,
    )

    with reporting_errors():
        chosen = select("all" if name is None else name)
        json_output = reserve_stdout() if as_json else None
        if name is None and not quick:
            outcomes = [Outcome(experiment) for experiment in chosen]
            if json_output is None:
                print_list(chosen)
        else:
            from equiprobe.reports.experiments.figures import figure_target, save_figure

            targets = [figure_target(figures, experiment.name) for experiment in chosen]
            outcomes = []
            for experiment, target in zip(chosen, targets, strict=True):
                tell(f"Running {experiment.name}...")
                finding = experiment.run(quick, np.random.default_rng(seed))
                save_figure(finding, target)
                outcomes.append(Outcome(experiment, finding, target))
                if json_output is None:
                    print_outcome(outcomes[-1])
        if json_output is not None:
            with json_output:
                json_output.write(outcomes_json(outcomes, quick, seed))
