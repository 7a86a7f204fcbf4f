import io

import pytest

import equiprobe as ep
from equiprobe.reports.figures import save_plot
from equiprobe.reports.hardness import print_assessment
from equiprobe.reports.hardness_plots import draw
from equiprobe.theory.complexity.assessment import assess

NAMES = [r"$\frac{$", "[red]x\x1b[2J", "日本"]


@pytest.fixture(scope="module")
def assessment():
    laws = [[[0.5, 0.5]] * 2, [[0.5, 0.5]] * 2, [[0.9, 0.1], [0.5, 0.5]]]
    models = ep.ModelClass(laws, [[1, 0], [0, 1], [0, 1]], ["$_$", ":smile:"], names=NAMES)
    return assess(models, None, 0.1, 0.05, None)


def test_names_stay_text_in_the_terminal(assessment):
    print_assessment(assessment, output := io.StringIO())
    assert "\x1b" not in output.getvalue()
    for shown in (NAMES[0], r"[red]x\x1b[2J", "$_$", "never"):
        assert shown in output.getvalue()


def test_names_stay_text_in_the_plots(assessment, tmp_path):
    # Read as mathematics, these names would raise while the figure is drawn.
    save_plot(lambda: draw(assessment), tmp_path / "plots.svg", dpi=72)
    _, _, explore, pairs = draw(assessment).axes
    assert [label.get_text() for label in explore.get_yticklabels()] == ["$_$"]
    assert pairs.get_yticklabels()[0].get_text() == NAMES[0] + "\nand " + r"[red]x\x1b[2J"


def test_a_lower_bound_of_zero_is_not_shown_as_a_risk():
    easy = assess(ep.ModelClass.bernoulli([[0.9, 0.1], [0.1, 0.9]]), None, 0.1, 0.05, None)
    print_assessment(easy, output := io.StringIO())
    assert "any method, of order" not in output.getvalue()
    assert "Theorem 3.2 gave no lower bound" in output.getvalue()
