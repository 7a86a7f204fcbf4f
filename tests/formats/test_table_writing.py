import csv
import itertools
import zipfile

import numpy as np
import polars as pl
import pytest

import equiprobe as ep
from equiprobe.formats.logs import read_log
from equiprobe.formats.table_writing import write_table

NAMES = ["=1+1", "'=2", "{=A1}", "@home", "-x", "-3", "+4", 'a "b", c;d', "two\nlines", "né", "NA"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl", "xlsx"])
def test_names_and_numbers_read_back(tmp_path, suffix):
    path, rewards = tmp_path / f"samples.{suffix}", np.linspace(-1, 1, len(NAMES))
    write_table(path, {"=name": NAMES, "level": range(len(NAMES)), "x": rewards, "y": -rewards})
    samples = read_log(path, "=name,level", rewards="x,y").samples()
    assert {played: observed[0] for played, observed, _ in samples} == pytest.approx(
        dict(zip(zip(NAMES, range(len(NAMES)), strict=True), rewards, strict=True))
    )


def test_no_name_becomes_a_formula(tmp_path):
    write_table(tmp_path / "t.csv", {"=name": NAMES})
    with (tmp_path / "t.csv").open(encoding="utf-8", newline="") as file:
        assert [cell for (cell,) in csv.reader(file) if cell[0] in "=+-@"] == ["-3"]
    write_table(tmp_path / "t.xlsx", {"=name": NAMES})
    assert b"<f" not in zipfile.ZipFile(tmp_path / "t.xlsx").read("xl/worksheets/sheet1.xml")


def test_other_values_become_text(tmp_path):
    write_table(tmp_path / "t.csv", {"a": [(1, 2), 3], "seed": [2**70, 1], "x": [1, 0.5]})
    assert (tmp_path / "t.csv").read_text().splitlines()[1] == f'"(1, 2)","{2**70}",1.0'


@pytest.mark.parametrize(
    ("name", "columns"),
    [("t.doc", {"a": [1]}), ("t.csv", {"a": [1], "b": []}), ("t.xlsx", {"a": ["x" * 40_000]})],
)
def test_a_refusal_leaves_the_file(tmp_path, name, columns):
    (tmp_path / name).write_text("kept")
    with pytest.raises(ep.InputError):
        write_table(tmp_path / name, columns)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept"]


@pytest.mark.parametrize("suffix", ["csv", "tsv", "parquet", "jsonl", "xlsx"])
def test_parts_give_the_table_that_their_rows_would(tmp_path, suffix):
    parts = [
        {"x": [], "name": []},
        {"x": [1, 2], "name": [7, 8], "won": [None, None]},
        {"x": [0.5], "name": ["=a"], "won": [True], "late": [3]},
    ]
    whole = {
        "x": [1, 2, 0.5],
        "name": [7, 8, "=a"],
        "won": [None, None, True],
        "late": [None, None, 3],
    }
    read = {"parquet": pl.read_parquet, "xlsx": pl.read_excel}.get(suffix)
    tables = []
    for content in iter(parts), whole:
        write_table(path := tmp_path / f"t.{suffix}", content)
        tables.append(read(path).to_dicts() if read else path.read_text())
    assert tables[0] == tables[1]


def test_a_table_too_long_for_a_sheet_is_refused_at_its_first_part(tmp_path):
    with pytest.raises(ep.InputError, match="at least 2,000,000"):
        write_table(tmp_path / "t.xlsx", itertools.repeat({"a": [1]}), least_rows=2_000_000)
