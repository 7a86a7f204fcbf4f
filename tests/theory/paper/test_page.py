import re
from operator import attrgetter
from pathlib import Path

import equiprobe as ep
from equiprobe.reports.experiments import EXPERIMENTS

ROOT = Path(__file__).parents[3]
PAGE = (ROOT / "docs" / "paper.md").read_text("utf-8")


def test_the_map_names_all_that_exists_and_nothing_else():
    section = PAGE.partition("## Where each result is")[2].partition("## Corrections")[0]
    rows = [line.split("|")[2:5] for line in section.splitlines() if line.startswith("| ")][1:]
    functions, tests, figures = (
        set(re.findall(r"`([\w./-]+)`", "".join(column))) for column in zip(*rows, strict=True)
    )
    elsewhere = {name for name in functions if name.startswith("ep.")}
    assert functions - elsewhere == set(ep.paper.__all__) - {"following"}
    assert all(callable(attrgetter(name.removeprefix("ep."))(ep)) for name in elsewhere)
    assert all((ROOT / "tests" / name).is_file() for name in tests)
    assert figures == {experiment.name for experiment in EXPERIMENTS}
