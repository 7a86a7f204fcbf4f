"""Draw docs/images/calls.png from the tables of calls in docs/benchmarks.md.

Run it as `python -m benchmarks.calls_picture` after changing those tables.
"""

from pathlib import Path

from matplotlib.figure import Figure

from equiprobe.reports.drawing import GREEN

DOCS = Path(__file__).resolve().parents[1] / "docs"
# Each method's column, name and colour.
METHODS = (
    ("Baseline", "PS-REG-M, a published certified method", "#555555"),
    ("Uniform", "Uniform sampling, with our certificate", "#e0a030"),
    ("`learn`", "equiprobe", GREEN),
)


def table_rows(page: str) -> list[dict[str, str]]:
    """The rows, by column, of the tables that compare all the methods."""
    rows = []
    for block in page.split("\n\n"):
        head, *lines = ([cell.strip() for cell in line.split("|")] for line in block.split("\n"))
        if all(column in head for column, _, _ in METHODS):
            rows += [dict(zip(head, cells, strict=True)) for cells in lines[1:]]
    return [row for row in rows if row["`learn`"]]


def main() -> None:
    rows = table_rows((DOCS / "benchmarks.md").read_text("utf-8"))
    figure = Figure(figsize=(10, 4.6), layout="constrained")
    axes = figure.subplots()
    games = [row["Game"] for row in rows]
    calls = [[int(row[column].replace(",", "")) for row in rows] for column, _, _ in METHODS]
    axes.vlines(games, calls[-1], calls[0], color="#dddddd", zorder=0)
    for counts, (_, name, colour) in zip(calls, METHODS, strict=True):
        axes.scatter(games, counts, color=colour, label=name)
    axes.set(yscale="log", ylabel="Simulator calls to a certified gap")
    axes.set_xticks(games, games, rotation=50, ha="right", rotation_mode="anchor", fontsize=8)
    axes.margins(x=0.02)
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside upper center", ncols=len(METHODS), frameon=False)
    figure.savefig(DOCS / "images" / "calls.png", dpi=110)


if __name__ == "__main__":
    main()
