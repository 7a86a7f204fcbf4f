import pytest

from equiprobe.confidence.spending import DeltaSpending


def test_the_shares_add_up_to_delta_and_never_more():
    spending = DeltaSpending(0.05)
    spent = spending.cells
    for _ in range(100_000):
        spent += spending.spend_on_audit() + spending.spend_on_exploration()
    assert spent <= 0.05
    assert spent == pytest.approx(0.05, rel=1e-4)


def test_a_later_run_goes_on_where_the_counts_left_off():
    first = DeltaSpending(0.05)
    first.spend_on_audit(), first.spend_on_exploration()
    resumed = DeltaSpending(0.05, first.audits, first.explorations)
    assert resumed.spend_on_audit() == first.spend_on_audit() < 0.05 * 0.1
    assert resumed.spend_on_exploration() == first.spend_on_exploration()


def test_the_whole_legs_add_up_to_delta():
    shares = [DeltaSpending(0.05, leg=leg).whole_leg for leg in range(10_000)]
    assert sum(shares) <= 0.05
    assert sum(shares) == pytest.approx(0.05, rel=1e-4)
