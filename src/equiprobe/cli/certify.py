"""`equiprobe certify`."""

import os
from contextlib import nullcontext, suppress
from typing import Annotated, Any

import typer
from typer import Argument, Option

from equiprobe.cli.exits import ExitStatus, reporting_errors
from equiprobe.errors import InputError


def certify(
    source: Annotated[
        str,
        Argument(
            metavar="LOG|GAME",
            help="A table with one row per match (CSV, TSV, Parquet, JSON Lines or xlsx). "
            "With --policy, it may instead be a game as learn takes it.",
        ),
    ],
    actions: Annotated[
        str | None, Option(metavar="A,B", help="The log's columns of actions, one per player.")
    ] = None,
    rewards: Annotated[
        str | None, Option(metavar="X,Y", help="Its columns of rewards, one per player.")
    ] = None,
    winner: Annotated[
        str | None,
        Option(metavar="COLUMN", help='Or its column with the winning action or column, or "tie".'),
    ] = None,
    reward_range: Annotated[
        tuple[float, float] | None,
        Option("--range", metavar="LOW HIGH", help="The least and the most that a reward can be."),
    ] = None,
    constant_sum: Annotated[
        float | None, Option(metavar="SUM", help="What every match's rewards add up to.")
    ] = None,
    symmetric: Annotated[
        bool, Option("--symmetric", help="Average over two seats, and rank the agents.")
    ] = False,
    group: Annotated[
        str | None,
        Option(metavar="COLUMN", help="Count a pairing's rows that share a value as one match."),
    ] = None,
    policy: Annotated[
        str | None, Option(metavar="PATH", help="Bound the policy in this saved result.")
    ] = None,
    concept: Annotated[str, Option(metavar="NAME", help="nash, pure-nash, ce or cce.")] = "nash",
    epsilon: Annotated[
        float | None,
        Option(
            metavar="GAP", help="The gap to certify, in reward units.  [default: 5% of their range]"
        ),
    ] = None,
    delta: Annotated[
        float, Option(metavar="CHANCE", help="The chance allowed for a wrong bound.")
    ] = 0.05,
    seed: Annotated[int | None, Option(metavar="N", help="For a game: repeats a run.")] = None,
    budget: Annotated[
        float | None, Option(metavar="CALLS", help="For a game: the most simulator calls.")
    ] = None,
    as_json: Annotated[bool, Option("--json", help="Print the result as one JSON object.")] = False,
    save: Annotated[str | None, Option(metavar="PATH", help="Save the result as JSON.")] = None,
    quiet: Annotated[bool, Option("--quiet", "-q", help="Show no progress.")] = False,
) -> None:
    """Certify an equilibrium from a log of matches, or check a saved policy.

    Exit status: 0 certified, 1 the simulator failed, 2 bad input, 3 epsilon was not reached.
    """
    from equiprobe.api.certifying import certify as certify_source
    from equiprobe.cli.game_argument import find_game
    from equiprobe.cli.output import Output
    from equiprobe.games.validation import as_count
    from equiprobe.reports import ProgressLine
    from equiprobe.results import load
    from equiprobe.runs import RewardError, SimulatorError

    columns: dict[str, Any] = {
        "actions": actions,
        "rewards": rewards,
        "winner": winner,
        "reward_range": reward_range,
        "constant_sum": constant_sum,
        "symmetric": symmetric or None,
        "group": group,
    }
    columns = {name: value for name, value in columns.items() if value is not None}
    with reporting_errors():
        _check_arguments(source, columns, policy, budget, save)
        calls = None if budget is None else as_count(budget, "budget")
        output = Output(as_json=as_json, save=save, quiet=quiet)
        given = None if policy is None else load(policy).policy
        goal: dict[str, Any] = {"policy": given, "epsilon": epsilon, "delta": delta, "seed": seed}
        if columns:
            result = certify_source(source, concept, **goal, **columns)
        else:
            game = find_game(source)
            try:
                with nullcontext() if quiet else ProgressLine(calls) as progress:
                    result = certify_source(game, concept, **goal, budget=calls, progress=progress)
            except (SimulatorError, RewardError) as error:
                if error.result is not None:
                    output.salvage(error.result)
                raise
        output.deliver(result)
    raise typer.Exit(ExitStatus.DONE if result.certified else ExitStatus.NOT_CERTIFIED)


def _check_arguments(
    source: str, columns: dict[str, Any], policy: str | None, budget: float | None, save: str | None
) -> None:
    from equiprobe.results.writing import as_path

    is_file = os.path.isfile(as_path(source))  # noqa: PTH113 (pathlib raises if access is denied)
    if not columns and policy is not None and (not is_file or source.endswith(".py")):
        return
    if "actions" not in columns or ("rewards" in columns) == ("winner" in columns):
        raise InputError(
            "for a log, name its columns: --actions A,B with either --winner COLUMN or "
            "--rewards X,Y --range LOW HIGH. For a game, give --policy SAVED_RESULT.json"
        )
    if "rewards" in columns and "reward_range" not in columns:
        raise InputError(
            "--rewards needs --range LOW HIGH: the least and the most that a reward could ever "
            "be, which the log cannot show"
        )
    if budget is not None:
        raise InputError("--budget is for a game; a log makes no calls")
    with suppress(OSError):
        if save is not None and as_path(save).samefile(as_path(source)):
            raise InputError(f"--save would overwrite the log {source}; name another file")
