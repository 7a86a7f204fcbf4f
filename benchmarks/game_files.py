"""The time to read Gambit files, beside pygambit where it is installed.

Run it as `python -m benchmarks.game_files`.
"""

import time
from collections.abc import Callable
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

import equiprobe as ep

SIDES = (100, 316, 1000)
# pygambit keeps every payoff as a rational, and is too slow to wait for beyond this.
MAX_GAMBIT_SIDE = 316


def write_payoffs(path: Path, side: int) -> None:
    """Random floats, written out in full."""
    ep.write_game(ep.NormalFormGame(np.random.default_rng(0).random((2, side, side))), path)


def write_outcomes(path: Path, side: int) -> None:
    """An outcome for each profile, with fractions for payoffs."""
    numerators = np.random.default_rng(0).integers(-99, 99, (side * side, 2)).tolist()
    outcomes = "\n".join(f'{{ "" {first}/7, {second}/3 }}' for first, second in numerators)
    chosen = " ".join(map(str, range(1, side * side + 1)))
    path.write_text(f"{header(side)}{{\n{outcomes}\n}}\n{chosen}\n")


def header(side: int) -> str:
    """The start of a square two-player game."""
    return f'NFG 1 R "" {{ "a" "b" }} {{ {side} {side} }}\n'


def seconds(read: Callable[[str], object], path: Path) -> float:
    """Processor time until the file is read or refused."""
    start = time.process_time()
    with suppress(ep.InputError):
        read(str(path))
    return time.process_time() - start


def main() -> None:
    gambit = import_module("pygambit") if find_spec("pygambit") else None
    print("| Body | Game | MB | `read_game`, s | pygambit, s |\n|---|---|---|---|---|")
    with TemporaryDirectory() as folder:
        path = Path(folder) / "game.nfg"
        for body, write in {"payoffs": write_payoffs, "outcomes": write_outcomes}.items():
            for side in SIDES:
                write(path, side)
                is_compared = gambit and side <= MAX_GAMBIT_SIDE
                theirs = f"{seconds(gambit.read_nfg, path):.2f}" if is_compared else ""
                print(
                    f"| {body} | {side} x {side} | {path.stat().st_size / 1e6:.1f} "
                    f"| {seconds(ep.read_game, path):.3f} | {theirs} |"
                )
        path.write_text(header(10**9))
        refusal = 1000 * seconds(ep.read_game, path)
        print(f"\nA header that claims 10^18 profiles is refused in {refusal:.1f} ms.")


if __name__ == "__main__":
    main()
