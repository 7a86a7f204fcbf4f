import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import xlsxwriter

import equiprobe as ep

FRAMES = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, equiprobe as ep

def samples(a, x):
    frame = pd.DataFrame({"a": a, "b": "q", "x": x, "y": 0})
    return ep.read_log(frame, "a,b", rewards="x,y").samples()

def expected(first, second):
    return [((first, "q"), (0.5, 0), 2), ((second, "q"), (1, 0), 1)]

for kind in [object, "str", "string", "category"]:
    assert samples(pd.Series([*"ppr"], dtype=kind), [0, 1, 1]) == expected("p", "r"), kind
for kind in [object, "Int64", "UInt8", "Float32", "boolean", "category", "string", "float32"]:
    assert samples([*"ppr"], pd.Series([0, 1, 1]).astype(kind)) == expected("p", "r"), kind
assert samples(pd.array([3, 3, 4], "Int64"), pd.Series([0, 1.0, "1"])) == expected(3, 4)
days = pd.to_datetime(["2026-01-01", "2026-01-01", "2026-01-02"])
for labels in [days, days.tz_localize("UTC"), days.to_period("D"), days.date, days - days[0]]:
    assert [own[1:] for own in samples(labels, [0, 1, 1])] == [own[1:] for own in expected(0, 0)]
for a, x in [
    (pd.array(["p", None], "string"), 0),
    (pd.Categorical(["p", None]), 0),
    (["p", float("nan")], 0),
    (pd.to_datetime(["2026-01-01", None]), 0),
    ("p", pd.array([1, None], "Int64")),
]:
    try:
        samples(a, x)
    except ep.InputError as error:
        assert "row 1" in str(error) and "an empty cell" in str(error), error
    else:
        sys.exit(f"a missing value passed in {a} and {x}")
"""


def test_pandas_frames_need_no_pyarrow():
    run = subprocess.run([sys.executable, "-c", FRAMES], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize(
    "notes", [[np.ones(2), np.ones((2, 2))], [[1], {"a": 2}], [1j, 2j], [object(), None]]
)
def test_a_frames_other_columns_may_hold_anything(notes):
    frame = pd.DataFrame({"a": "p", "b": "q", "won": ["p", "q"], "notes": notes})
    assert ep.read_log(frame, "a,b", winner="won").counts.sum() == 2


def test_a_log_in_a_workbook_keeps_its_digits_and_its_errors(tmp_path):
    def read(errors):
        with xlsxwriter.Workbook(tmp_path / "log.xlsx") as book:
            sheet = book.add_worksheet()
            for number, row in enumerate(["abxy", *[["p", "q", 2e-10, 1 / 3]] * 2]):
                sheet.write_row(number, 0, row)
            for column in errors:
                sheet.write_formula(2, column, "=NA()", None, "#N/A")
        return ep.read_log(tmp_path / "log.xlsx", "a,b", rewards="x,y")

    assert read([]).samples()[0][1] == pytest.approx((2e-10, 1 / 3), rel=1e-12, abs=1e-14)
    for errors in [[0], [2], range(4)]:
        with pytest.raises(ep.InputError, match=r"row 3, column '.': '#N/A'"):
            read(errors)
