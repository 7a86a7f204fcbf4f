import math

import pytest

from equiprobe.engine.method import Goal
from equiprobe.engine.run import Evidence, Run

GOAL = Goal(0.1, 0.05, 0, None, None)


def test_a_bound_is_kept_only_with_its_own_proof():
    run = Run(GOAL)
    run.note(Evidence(2.0))
    run.planned = 10
    for evidence in Evidence(0.9, proof="a"), Evidence(0.05), Evidence(1.5, proof="b"):
        run.note(evidence)
    assert (run.best.upper, run.best.proof, run.finding) == (0.9, "a", None)


@pytest.mark.parametrize("bound", [math.nan, -math.inf])
def test_a_bound_that_is_no_number_stops_the_run(bound):
    with pytest.raises(AssertionError, match="certificate"):
        Run(GOAL).note(Evidence(bound, proof="a"))


def test_one_poor_policy_refutes_itself_but_not_a_search():
    search, given = Run(GOAL), Run(GOAL, purpose=1)
    for run in search, given:
        run.note(Evidence(0.9, 0.5, "a"))
    assert (search.finding, given.finding) == (None, "refuted")
    search.note(Evidence(floor=0.5))
    assert search.finding == "refuted"
