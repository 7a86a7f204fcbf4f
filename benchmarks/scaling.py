"""The time of every feature, at a usual size and at ten times that.

Run it as `python -m benchmarks.scaling`, or with words that pick rows, such as `solve .csv`.
Times are processor seconds. The library's leave out imports, and the command's include them.
"""

import argparse
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from benchmarks import scaling_jobs as jobs

ROOT = Path(__file__).parents[1]
# A run that ends without a certificate has still done its work.
FINISHED = (0, 3)


class Feature(NamedTuple):
    """A row of the table, and how to prepare its job for a size."""

    name: str
    size: int
    unit: str
    prepare: Callable[[int], jobs.Job]


def row(name: str, size: int, unit: str, prepare: Callable[..., jobs.Job], *first, **options):
    return Feature(name, size, unit, partial(prepare, *first, **options))


FEATURES = [
    row("learn, zero-sum table", 400, "profiles", jobs.learn, "zero-sum", "nash"),
    row("learn, CE of a table", 100, "profiles", jobs.learn, "general", "ce"),
    row("learn, many players", 20, "players", jobs.learn, "crowd", "cce"),
    row("learn, role-symmetric", 10, "players", jobs.learn, "symmetric", "nash"),
    row("learn, Markov", 3, "states", jobs.learn, "markov", "cce", epsilon=0.2),
    row("learn, linear mixture", 20, "states", jobs.learn, "mixture", "cce", epsilon=0.2),
    row("learn, linear", 1_000, "actions", jobs.learn, "linear", "nash"),
    row("learn, concave", 2, "players", jobs.learn, "concave", "cce", budget=20_000),
    row("learn, class", 30, "models", jobs.learn, "class", "nash"),
    row("learn, partial monitoring", 4, "actions", jobs.learn, "monitoring", "nash"),
    row("certify a policy", 400, "profiles", jobs.certify_policy),
    row("certify a .csv log", 100_000, "rows", jobs.certify_log, ".csv"),
    row("certify a .jsonl log", 100_000, "rows", jobs.certify_log, ".jsonl"),
    row("certify a .parquet log", 100_000, "rows", jobs.certify_log, ".parquet"),
    row("certify an .xlsx log", 5_000, "rows", jobs.certify_log, ".xlsx"),
    row("solve, zero-sum", 10_000, "profiles", jobs.solve_table, "nash", opposed=True),
    row("solve, Nash", 400, "profiles", jobs.solve_table, "nash"),
    row("solve, CE of most welfare", 400, "profiles", jobs.solve_table, "ce", objective="welfare"),
    row("solve, CE of most entropy", 400, "profiles", jobs.solve_table, "ce", objective="entropy"),
    row("solve, Markov zero-sum", 500, "states", jobs.solve_markov, "nash"),
    row("solve, Markov CCE", 50, "states", jobs.solve_markov, "cce"),
    row("solve, role-symmetric", 3_000, "profiles", jobs.solve_symmetric),
    row("read EGTAOnline's .json", 3_000, "profiles", jobs.read_game, ".json"),
    row("read .nfg", 100_000, "profiles", jobs.read_game, ".nfg"),
    row("read .npz", 100_000, "profiles", jobs.read_game, ".npz"),
    row("read .csv", 100_000, "profiles", jobs.read_game, ".csv"),
    row("read .xlsx", 10_000, "profiles", jobs.read_game, ".xlsx"),
    row("write .nfg", 100_000, "profiles", jobs.write_game, ".nfg"),
    row("write .npz", 100_000, "profiles", jobs.write_game, ".npz"),
    row("write and read a class", 10_000, "means", jobs.class_file),
    row("save a CE", 2_500, "profiles", jobs.saved, "save", "table"),
    row("load a CE", 2_500, "profiles", jobs.saved, "load", "table"),
    row("print a CE", 2_500, "profiles", jobs.saved, "print", "table"),
    row("report a CE", 2_500, "profiles", jobs.saved, "report", "table"),
    row("save a Markov policy", 200, "states", jobs.saved, "save", "markov"),
    row("load a Markov policy", 200, "states", jobs.saved, "load", "markov"),
    row("report a Markov policy", 200, "states", jobs.saved, "report", "markov"),
    row("export to .csv", 20_000, "calls", jobs.export, ".csv"),
    row("export to .xlsx", 2_000, "calls", jobs.export, ".xlsx"),
    row("complexity", 6, "models", jobs.complexity),
]


def python_seconds(*arguments: str, **environment: str) -> float:
    """The time of a new Python process that can import the benchmarks."""
    path = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
    before = os.times()
    done = subprocess.run(
        [sys.executable, *arguments],
        env=os.environ | environment | {"PYTHONPATH": path},
        capture_output=True,
        text=True,
    )
    if done.returncode not in FINISHED:
        raise RuntimeError(f"{arguments} failed:\n{done.stderr}")
    after = os.times()
    return (
        after.children_user + after.children_system - before.children_user - before.children_system
    )


def measure(feature: Feature, size: int) -> tuple[str, str, str]:
    """The cells for one size: the library's time, the command's, and the calls if any."""
    with TemporaryDirectory() as folder, chdir(folder):
        call, command = feature.prepare(size)
        if size == feature.size:
            call()  # loads the modules
        start = time.process_time()
        result = call()
        library = f"{time.process_time() - start:.3f}"
        shell = f"{python_seconds('-m', 'equiprobe', *command.split()):.2f}" if command else ""
    is_sampled = command and hasattr(result, "calls") and result.log is None
    return library, shell, f"{result.calls:,}" if is_sampled else ""


def print_starts() -> None:
    """What a new user waits for. An empty cache of bytecode stands for the very first run."""
    example = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[0]
    print(f"\n`equiprobe --help`: {python_seconds('-m', 'equiprobe', '--help'):.2f} s.")
    with TemporaryDirectory() as cache:
        first = python_seconds("-c", example, PYTHONPYCACHEPREFIX=cache)
    print(f"The README's example, with nothing compiled: {first:.1f} s.")


def main() -> None:
    parser = argparse.ArgumentParser(description="The time of every feature, at two sizes.")
    parser.add_argument("words", nargs="*", help="time only the rows whose names have one of these")
    words = parser.parse_args().words
    print("| Feature | Usual size | Library, s | x 10 | Command, s | x 10 | Calls | x 10 |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    for feature in FEATURES:
        if not words or any(word in feature.name for word in words):
            pairs = zip(*(measure(feature, times * feature.size) for times in (1, 10)), strict=True)
            cells = " | ".join(cell for pair in pairs for cell in pair)
            print(f"| {feature.name} | {feature.size:,} {feature.unit} | {cells} |", flush=True)
    if not words:
        print_starts()


if __name__ == "__main__":
    main()
