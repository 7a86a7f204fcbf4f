"""How a `MatchLog` is certified."""

import math

from equiprobe.core.concepts import Concept
from equiprobe.core.policies import PolicyLike
from equiprobe.core.results import Result
from equiprobe.engine.method import Goal
from equiprobe.families.logs import judge_log
from equiprobe.families.logs.game import MatchLog, on_common_actions
from equiprobe.families.logs.model import scales_of


def certify_log(log: MatchLog, concept: Concept, given: PolicyLike | None, goal: Goal) -> Result:
    """Bound a given policy or else the best one. The default epsilon must suit each player too."""
    policy = None
    if given is not None:
        log, given = on_common_actions(log, given)
        policy = concept.admit(given, log.actions)
    if not goal.is_default:
        return judge_log(log, concept, policy, goal.epsilon, goal.delta)
    scales = scales_of(log)
    result = judge_log(log, concept, policy, scales.epsilon(), goal.delta)
    limits = scales.player_limits()
    over = limits[result.player_gap_intervals[:, 1] > limits]
    if result.certified and over.min(initial=math.inf) < result.gap_bound:
        return judge_log(log, concept, policy, float(over.min()), goal.delta)
    return result
