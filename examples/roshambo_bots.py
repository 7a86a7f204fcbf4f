"""Certify a Nash mixture over OpenSpiel's 43 rock-paper-scissors bots by playing them live.

    pip install ".[openspiel]"
    python examples/roshambo_bots.py [path/to/bot_table_file.txt]

A call is one match of 1,000 throws, and the reward is throws won less throws lost. The optional
file is OpenSpiel's table of mean scores. It plays no part in learning, and serves as a check.
The game also runs as `equiprobe learn examples/roshambo_bots.py:bot_game`.
"""

import argparse
import ast
import ctypes
from pathlib import Path

import numpy as np
import pyspiel

import equiprobe as ep
from equiprobe.reports import ProgressLine, print_result

THROWS = pyspiel.ROSHAMBO_NUM_THROWS
BOTS = pyspiel.roshambo_bot_names()
MATCH = pyspiel.load_game(f"repeated_game(stage_game=matrix_rps(),num_repetitions={THROWS})")
C_LIBRARY = ctypes.CDLL(None)


def play(names: tuple[str, str], rng: np.random.Generator) -> list[float]:
    """One match, which depends only on `rng`: the certificate needs independent calls."""
    # The bots ignore OpenSpiel's seed and draw from C's random(). The whole process shares that
    # generator, so matches may run side by side in processes but not in threads.
    C_LIBRARY.srandom(ctypes.c_uint(rng.integers(2**32)))
    # Drawing the seats makes the game symmetric even if a seat has an edge.
    seats = rng.permutation(2).tolist()
    # A bot remembers its match, so each match gets new ones.
    bots = [pyspiel.make_roshambo_bot(seat, names[seats.index(seat)]) for seat in range(2)]
    scores = pyspiel.evaluate_bots(MATCH.new_initial_state(), bots, 0)
    return [scores[seat] for seat in seats]


def bot_game() -> ep.SampledGame:
    """Each player enters one bot."""
    return ep.SampledGame(
        play, [BOTS, BOTS], reward_range=(-THROWS, THROWS), constant_sum=0, symmetric=True
    )


def read_table(path: Path) -> ep.NormalFormGame:
    """The game in a file of lines ('bot', 'opponent', mean score), averaged over the seats."""
    lines = filter(str.strip, path.read_text().splitlines())
    means = {(bot, opponent): score for bot, opponent, score in map(ast.literal_eval, lines)}
    scores = np.array([[means[bot, opponent] for opponent in BOTS] for bot in BOTS])
    scores = (scores - scores.T) / 2
    return ep.NormalFormGame([scores, -scores], [BOTS, BOTS])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("table", nargs="?", type=Path, help="the path of bot_table_file.txt")
    parser.add_argument("--epsilon", type=float, default=100)
    parser.add_argument("--budget", type=int, help="the most matches to play")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    try:
        table = read_table(options.table) if options.table else None
    except (OSError, SyntaxError, TypeError, ValueError) as error:
        parser.error(f"cannot use {options.table}: {error}")
    except KeyError as pair:
        parser.error(f"{options.table} has no score for {pair}")

    with ProgressLine(options.budget) as progress:
        result = ep.learn(
            bot_game(),
            epsilon=options.epsilon,
            seed=options.seed,
            budget=options.budget,
            progress=progress,
        )
    print_result(result)
    if table is not None:
        gap = ep.gap(table, result.policy, "nash")
        print(f"\nGap in the published table {gap:.2f}, bound {result.gap_bound:.2f}")
        print("The table holds sample means, so its gap is itself an estimate.")


if __name__ == "__main__":
    main()
