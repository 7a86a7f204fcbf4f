import pytest

from equiprobe.confidence.spending import Allowance


def test_the_shares_add_up_to_delta_and_never_more():
    allowance = Allowance(0.05)
    spent = allowance.cells
    for _ in range(100_000):
        spent += allowance.spend_on_audit() + allowance.spend_on_scout()
    assert spent <= 0.05
    assert spent == pytest.approx(0.05, rel=1e-4)


def test_a_later_run_goes_on_where_the_counts_left_off():
    first = Allowance(0.05)
    first.spend_on_audit(), first.spend_on_scout()
    resumed = Allowance(0.05, first.audits, first.scouts)
    assert resumed.spend_on_audit() == first.spend_on_audit() < 0.05 * 0.1
    assert resumed.spend_on_scout() == first.spend_on_scout()
