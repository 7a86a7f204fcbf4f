"""Certify a Nash mixture over ten trained soccer agents, from wins and losses alone.

    python examples/soccer.py path/to/soccer.txt

The file is OpenSpiel's table of win probabilities among the agents. Here it only drives the
simulator, so the true gap is known and can be shown beside the bound.
"""

import argparse
from pathlib import Path

import numpy as np

import equiprobe as ep
from equiprobe.reports import ProgressLine, print_result


def read_win_odds(path: Path) -> np.ndarray:
    """The chance that each row's agent beats each column's, averaged over the two ends."""
    table = np.loadtxt(path, ndmin=2)
    if table.shape[0] != table.shape[1] or not ((table >= 0) & (table <= 1)).all():
        raise ValueError("expected a square table of probabilities")
    return (table + 1 - table.T) / 2


def soccer_game(win_odds: np.ndarray) -> ep.SampledGame:
    """Each side fields an agent; the winner gets 1."""

    def play(agents: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        home_wins = rng.random(len(agents)) < win_odds[agents[:, 0], agents[:, 1]]
        return np.column_stack([home_wins, ~home_wins]).astype(float)

    return ep.SampledGame(
        play,
        actions=win_odds.shape,
        reward_range=(0, 1),
        batched=True,
        constant_sum=1,
        symmetric=True,
        players=["home", "away"],
    )


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("table", type=Path, help="the path of soccer.txt")
    parser.add_argument("--epsilon", type=float, default=0.05)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    try:
        win_odds = read_win_odds(options.table)
    except (OSError, ValueError) as error:
        parser.error(f"cannot use {options.table}: {error}")

    with ProgressLine() as progress:
        result = ep.learn(
            soccer_game(win_odds), epsilon=options.epsilon, seed=options.seed, progress=progress
        )
    print_result(result)
    true_gap = ep.gap(ep.NormalFormGame([win_odds, 1 - win_odds]), result.policy, "nash")
    print(f"\nTrue gap {true_gap:.4f}, bound {result.gap_bound:.4f}")


if __name__ == "__main__":
    main()
