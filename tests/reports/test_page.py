import io
import math
from html.parser import HTMLParser

import matplotlib as mpl
import numpy as np
import pytest

import equiprobe as ep
from equiprobe.core.results import DeviationGain, Effort
from equiprobe.core.results.result import LogSummary, NextMatch, Rank
from equiprobe.reports.drawing import Span, shortened
from equiprobe.reports.panels import Row
from equiprobe.reports.text import printable
from tests.results.samples import sample_result

HOSTILE = [
    "<script>x</script>",
    "</text><img src=x>",
    r"$\frac$ {{7*7}}",
    "a\x1b\n\u202e\ud800",
    "石头",
]


class Page(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.links, self.texts = [], [], []
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.links += [value for name, value in attributes if name.endswith(("href", "src"))]

    def handle_data(self, data):
        self.texts.append(data.strip())


@pytest.fixture
def page(tmp_path):
    def write(result, **options):
        ep.write_report(result, tmp_path / "page.html", **options)
        return (tmp_path / "page.html").read_text("utf-8")

    return write


def hostile_result():
    pairs = tuple((one, other) for one in HOSTILE for other in HOSTILE)
    return sample_result(
        concept=HOSTILE[0],
        players=tuple(HOSTILE[1:3]),
        policy=ep.JointPolicy(np.full((5, 5), 0.04), [HOSTILE] * 2),
        deviation_gains=tuple(DeviationGain(0, name, 0, -1, 1) for name in HOSTILE),
        assumptions=tuple(HOSTILE),
        simulator_version=HOSTILE[3],
        effort=Effort(tuple(HOSTILE[1:3]), pairs, tuple(range(1, 26))),
    )


def test_a_run_gets_every_part_and_needs_no_other_file(page):
    result = ep.learn(ep.catalog.chicken(), seed=0)
    html = page(result)
    read = Page(html)
    assert read.tags.count("figure") == 2
    assert f"{result.calls:,}" in read.texts
    assert f"{max(result.effort.calls):,}" in read.texts
    assert set(result.assumptions) <= set(read.texts)
    assert all(link.startswith(("#", "data:")) for link in read.links)
    assert page(result) == html
    assert list(ep.plots(result)) == ["policy", "gains", "bound", "samples"]


def test_the_figures_are_those_of_the_result(page):
    texts = Page(page(sample_result())).texts
    assert {"0.0433", "99%", "66.7%", "[-0.040, 0.020]", "[-inf, 0.030]"} <= set(texts)
    assert texts.index("play 1") < texts.index("play low")


def test_names_stay_text(page):
    result = hostile_result()
    with mpl.rc_context({"text.usetex": True}):
        whole = page(result, title=HOSTILE[0])
    picture = whole[whole.rindex("<figure") : whole.rindex("</figure>")]
    for html in (whole, picture, result._repr_html_()):
        read = Page(html)
        assert not {"script", "img"} & set(read.tags)
        assert set(map(printable, [*HOSTILE[:3], HOSTILE[4]])) <= set(read.texts)
        assert not set("\x1b\u202e\ud800") & set(html)


def test_the_plots_draw_such_names_too():
    for figure in ep.plots(hostile_result()).values():
        assert figure._repr_png_().startswith(b"\x89PNG")


def test_the_plots_hold_the_results_numbers():
    assert "bound" not in ep.plots(sample_result())  # its only bound came at the end
    figures = ep.plots(sample_result(history=((100, 0.5), (12_345, 0.04321))))
    assert [bar.get_width() for bar in figures["policy"].axes[0].patches] == [2 / 3, 1 / 3]
    assert list(figures["gains"].axes[0].lines[-1].get_xdata()) == [0.005, -0.01]
    assert figures["bound"].axes[0].lines[0].get_xydata()[:2].tolist() == [
        [100, 0.5],
        [12_345, 0.04321],
    ]
    effort = Effort(("Zoë", "Bo"), (("high", "0"), ("low", "2")), (5, 7))
    counts = ep.plots(sample_result(effort=effort))["samples"].axes[0].images[0].get_array()
    assert counts.filled(0).tolist() == [[0, 0, 7], [5, 0, 0]]


def test_a_result_without_bounds_promises_nothing(page):
    gains = (DeviationGain(0, "play low", math.nan, 0, 1),)
    result = sample_result(deviation_gains=gains, values=np.full(2, math.nan)).without_bounds()
    html = page(result)
    assert "The samples do not bound the gap." in html
    assert "confidence" not in html
    assert "nan%" not in html
    assert "inf%" not in html
    ep.plots(result)["gains"].savefig(io.BytesIO(), format="svg")


def test_a_log_shows_its_ranking_and_what_to_play_next(page):
    result = sample_result(
        log=LogSummary(rows=12_345, pairings=6, unmet=1),
        ranking=(Rank("<b>", 0.61, 0.55, 0.7), Rank("low", 0.4, 0.1, 0.5)),
        next_matches=(NextMatch(("<i>", "low"), 17, 4321),),
    )
    for html in (page(result), result._repr_html_()):
        assert {"1. <b>", "[0.550, 0.700]", "<i>", "17", "4,321"} <= set(Page(html).texts)
        assert "seed" not in html
    assert list(ep.plots(result)["ranking"].axes[0].lines[-1].get_xdata()) == [0.61, 0.4]


def test_many_players_give_a_page_of_bounded_size(page):
    count, rng = 500, np.random.default_rng(0)
    players = tuple(f"p{player}" for player in range(count))
    result = sample_result(
        players=players,
        policy=ep.ProductPolicy(rng.dirichlet(np.ones(3), count)),
        values=np.zeros(count),
        value_intervals=np.zeros((count, 2)),
        player_gap_intervals=np.zeros((count, 2)),
        deviation_gains=tuple(DeviationGain(k, "play 0", k / count, 0, 1) for k in range(count)),
        effort=Effort(players, (("0",) * count,), (9,)),
    )
    html = page(result)
    assert len(html) < 300_000
    assert "The saved result has the other 300." in html
    assert "The saved result has the rest of the policy." in html


def test_a_solution_displays_in_a_notebook():
    solution = ep.solve(ep.NormalFormGame([[1, 2.5]], [["a", "<b>"]]))
    assert {"Solved: a Nash equilibrium.", "<b>", "2.5"} <= set(Page(solution._repr_html_()).texts)
    assert list(ep.plots(solution)) == ["policy"]
    with pytest.raises(ep.InputError, match="not a ProductPolicy"):
        ep.plots(solution.policy)


def test_a_long_name_keeps_both_ends_and_wide_letters_count_double():
    assert shortened("model-" * 9 + "step-7", 18) == "model-model…step-7"
    assert shortened("石头剪刀布" * 2, 12) == "石头剪…刀布"


@pytest.mark.parametrize("scale", [1e-9, 1, 3e7])
def test_an_axis_spans_zero_and_what_is_finite(scale):
    span = Span.around([Row([], [], 2 * scale, -math.inf, 3 * scale)])
    assert span.place(-math.inf) == 0 < span.place(0) < span.place(3 * scale) < 100
    assert span.ticks()[0] == 0 < span.ticks()[1]
