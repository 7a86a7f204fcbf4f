"""Draw docs/images/report.png: three of the report's plots, for OpenSpiel's 43 bots.

Run it as `python -m benchmarks.report_picture`. Each call is one match, won or lost with the odds
that the bots' published mean scores give.
"""

import ast
import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

import equiprobe as ep
from benchmarks.games import DATA, benchmark
from equiprobe.arrays import Floats
from equiprobe.reports.drawing import GREEN
from equiprobe.reports.verdict import guarantee, headline

TARGET = Path(__file__).resolve().parents[1] / "docs" / "images" / "report.png"
DOTS_PER_INCH = 120


def named_bots() -> ep.SampledGame:
    """The benchmark game, with the bots' names as its actions."""
    numbered = benchmark("bots").game
    lines = (DATA / "bot_table_file.txt").read_text().splitlines()
    names = sorted({ast.literal_eval(line)[0] for line in lines})

    def play(profiles: np.ndarray, rng: np.random.Generator) -> Floats:
        return numbered.play(np.searchsorted(names, profiles), rng)

    return ep.SampledGame(
        play,
        [names, names],
        (0, 1),
        batched=True,
        constant_sum=1,
        symmetric=True,
        players=["one side", "the other"],
    )


def image(figure: Figure, width: float, height: float) -> Image.Image:
    """A figure drawn at a size in inches."""
    figure.set_size_inches(width, height)
    file = io.BytesIO()
    figure.savefig(file, dpi=DOTS_PER_INCH)
    return Image.open(file)


def main() -> None:
    result = ep.learn(named_bots(), epsilon=0.05, seed=0)
    figures = ep.plots(result)
    titles = {
        "policy": "What to play",
        "bound": "How the bound fell",
        "samples": "Where the samples went",
    }
    figures["policy"].axes[0].set_title("", loc="right")
    for name, title in titles.items():
        figures[name].axes[0].set_title(title, fontsize=12, fontweight="bold")
    page = Figure()
    page.text(0.015, 0.95, headline(result), color=GREEN, fontsize=16, fontweight="bold")
    page.text(0.015, 0.912, guarantee(result), fontsize=11)
    picture = image(page, 12, 7.4).convert("RGB")
    # Left, top, width and height, in inches.
    boxes = {
        "policy": (0.1, 0.9, 4.6, 3),
        "bound": (0.1, 4, 4.6, 3.3),
        "samples": (4.9, 0.9, 7, 6.4),
    }
    for name, (left, top, *size) in boxes.items():
        corner = (round(left * DOTS_PER_INCH), round(top * DOTS_PER_INCH))
        picture.paste(image(figures[name], *size), corner)
    TARGET.parent.mkdir(exist_ok=True)
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(TARGET, optimize=True)
    print(f"Wrote {TARGET} ({TARGET.stat().st_size:,} bytes)")


if __name__ == "__main__":
    main()
