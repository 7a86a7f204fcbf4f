from pathlib import Path

from typer.testing import CliRunner

import equiprobe as ep
from equiprobe.cli.app import app
from equiprobe.core.results import Status
from tests.results.samples import sample_result


def report(*arguments):
    return CliRunner().invoke(app, ["report", *arguments], catch_exceptions=False)


def test_the_page_goes_beside_the_result_whatever_the_verdict():
    sample_result(certified=False, status=Status.BUDGET).save("run.json")
    assert report("run.json").exit_code == 0
    assert "the budget ran out" in Path("run.html").read_text("utf-8")


def test_a_solution_gets_a_page_of_the_given_name_and_title():
    ep.solve(ep.NormalFormGame([[1, 2]])).save("run.json")
    assert report("run.json", "-o", "page.htm", "--title", "Q3 & Q4").exit_code == 0
    assert "<h1>Q3 &amp; Q4</h1>" in Path("page.htm").read_text("utf-8")


def test_bad_input_writes_nothing():
    sample_result().save("run.html")
    ep.save(sample_result().policy, "policy.json")
    for name, message in [
        ("run.html", "would replace the input"),
        ("policy.json", "only a policy"),
        ("missing.json", "cannot read"),
    ]:
        run = report(name)
        assert run.exit_code == 2
        assert message in run.stderr
    assert ep.load("run.html").certified
    assert len(list(Path().iterdir())) == 2
