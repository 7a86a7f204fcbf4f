"""`equiprobe learn`."""

from contextlib import ExitStack
from typing import Annotated

import typer
from typer import Argument, Option

from equiprobe.cli.exits import ExitStatus, reporting_errors
from equiprobe.errors import InputError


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
        str | None,
        Argument(
            metavar="GAME",
            help="A catalog name (see --list), or file.py:name, where name is a SampledGame, "
            "models.sampled(observe), or a function of no arguments that returns one.",
        ),
    ] = None,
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
    store: Annotated[
        str | None, Option(metavar="PATH", help="Keep every sample here, and go on from them.")
    ] = None,
    warm_start: Annotated[
        str | None, Option(metavar="PATH", help="Another store, or a log, to guide the run.")
    ] = None,
    log_actions: Annotated[
        str | None, Option(metavar="A,B", help="That log's columns of actions.")
    ] = None,
    log_rewards: Annotated[
        str | None, Option(metavar="X,Y", help="Its columns of rewards.")
    ] = None,
    log_winner: Annotated[str | None, Option(metavar="COLUMN", help="Or its winners.")] = None,
    workers: Annotated[
        int | None, Option(metavar="N", help="Make the calls in this many processes.")
    ] = None,
    max_in_flight: Annotated[
        int | None,
        Option(metavar="CALLS", help="The most calls open at once; twice the workers suits."),
    ] = None,
    batch_size: Annotated[
        int | None, Option(metavar="CALLS", help="The largest batch of a batched simulator.")
    ] = None,
    retries: Annotated[
        int, Option(metavar="N", help="Repeat a failing call this often, with its own seed.")
    ] = 0,
    command: Annotated[
        str | None,
        Option(metavar="PROGRAM", help="In place of GAME, a program that speaks JSON Lines."),
    ] = None,
    actions: Annotated[
        list[str] | None,
        Option(
            metavar="A,B,...",
            help="The program's actions: names, a count or a JSON list. Once, or once per player.",
        ),
    ] = None,
    players: Annotated[
        int | None,
        Option(metavar="N", help="Its players, if --actions is given once.  [default: 2]"),
    ] = None,
    reward_range: Annotated[
        tuple[float, float] | None,
        Option("--range", metavar="LOW HIGH", help="The least and the most that it can pay."),
    ] = None,
    noise_scale: Annotated[
        float | None, Option(metavar="SCALE", help="Or the scale of its sub-Gaussian noise.")
    ] = None,
    constant_sum: Annotated[
        float | None, Option(metavar="SUM", help="What its rewards always add up to.")
    ] = None,
    symmetric: Annotated[
        bool, Option("--symmetric", help="Swapping its two players swaps their mean rewards.")
    ] = False,
    deterministic: Annotated[bool, Option("--deterministic", help="It has no noise.")] = False,
    horizon: Annotated[
        int | None, Option(metavar="STEPS", help="It is a Markov game of at most these steps.")
    ] = None,
    simulator_version: Annotated[
        str | None, Option(metavar="NAME", help="Its revision, which a store checks.")
    ] = None,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="The longest it may take.  [default: 600]")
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
    from equiprobe.cli.command_game import Description
    from equiprobe.cli.output import Output
    from equiprobe.cli.sources import game_and_workers, warm_source
    from equiprobe.games.validation import as_count
    from equiprobe.reports import ProgressLine
    from equiprobe.results.writing import as_path
    from equiprobe.runs import RewardError, SimulatorError, StoreError

    declared = constant_sum, symmetric, deterministic, horizon, simulator_version
    described = Description(actions, players, reward_range, noise_scale, *declared)
    with reporting_errors():
        calls = None if budget is None else as_count(budget, "budget")
        output = Output(as_json=as_json, save=save, quiet=quiet)
        # The user's code may change the working directory.
        store, warm_start = (path and str(as_path(path).absolute()) for path in (store, warm_start))
        if store and save and as_path(store).resolve() == as_path(save).resolve():
            raise InputError("--save would write over the store; name another file")
        hints = warm_source(warm_start, log_actions, log_rewards, log_winner)
        try:
            with ExitStack() as cleanup:
                sampled, pool = game_and_workers(
                    cleanup, game, command, described, timeout, workers
                )
                result = learn_game(
                    sampled,
                    concept,
                    method=method,
                    epsilon=epsilon,
                    delta=delta,
                    seed=seed,
                    budget=calls,
                    max_in_flight=max_in_flight,
                    batch_size=batch_size,
                    store=store,
                    warm_start=hints,
                    executor=pool,
                    retries=retries,
                    progress=None if quiet else cleanup.enter_context(ProgressLine(calls)),
                )
        except (SimulatorError, RewardError, StoreError) as error:
            if error.result is not None:
                output.salvage(error.result)
            raise
        output.deliver(result)
    raise typer.Exit(ExitStatus.DONE if result.certified else ExitStatus.NOT_CERTIFIED)
