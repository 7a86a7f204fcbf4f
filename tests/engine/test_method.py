import pytest

from equiprobe.engine.method import Goal, closing_targets, verdict_of


def test_a_goal_with_a_new_aim_never_hands_out_a_share_of_delta_again():
    goal = Goal.checked(0.1, 0.05, 0, None, None)
    first = goal.spending.spend_on_audit()
    later = goal.aimed_at(0.01).aimed_at(0.02)
    assert (later.epsilon, goal.epsilon) == (0.02, 0.1)
    assert first + later.spending.spend_on_audit() + goal.spending.spend_on_audit() < 0.05


@pytest.mark.parametrize(
    ("lower", "upper", "verdict"),
    [
        (0, 1, "certified"),
        (0.99, 1, "certified"),
        (1.01, 1.02, "refuted"),
        (1, 1.05, "undecided"),
        (0.9, 1.1, None),
    ],
)
def test_two_bounds_settle_a_gap_once_they_are_on_one_side_or_close(lower, upper, verdict):
    assert verdict_of(lower, upper, 1.0) == verdict


@pytest.mark.parametrize("gap", [0.97, 1.0, 1.03])
def test_meeting_both_targets_gives_a_verdict_however_near_the_gap(gap):
    floor, ceiling = closing_targets(gap, 1.0)
    assert floor < gap < ceiling
    assert verdict_of(floor, ceiling, 1.0) is not None
