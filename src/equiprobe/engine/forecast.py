"""How many calls a verdict should take, if the search goes on before the audit.

Errors in the model take up a share s of an audit's margin, and its calls grow as one over the
square of what is left. The errors fall as the square root of the calls. So after the search has
grown by a factor g, the whole costs (g - 1) known + ideal / (1 - s / sqrt(g))^2.
"""

import math

import numpy as np

from equiprobe.engine.family import Plan

# The share of the target that a policy's own gap usually leaves as the margin.
USUAL_MARGIN = 0.65
GROWTHS = 1.35 ** np.arange(1, 60)


def calls_with_search(plan: Plan, target: float, known: float) -> float:
    """The least that the rest of the run would cost, with at least one more exploration round."""
    ideal = min(plan.ideal_calls, plan.calls)
    if math.isinf(ideal):
        return math.inf
    share = 1 - math.sqrt(ideal / plan.calls) if plan.calls else 0.0
    if math.isinf(plan.calls):
        share = max(share, plan.standard_error / (USUAL_MARGIN * abs(target) or 1.0))
    margins = np.maximum(1 - share / np.sqrt(GROWTHS), 1e-9)
    return float(((GROWTHS - 1) * known + ideal / margins**2).min())
