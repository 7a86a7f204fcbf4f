"""A result with made-up figures, for tests of how results are saved and shown."""

import dataclasses
import math

import numpy as np

import equiprobe as ep
from equiprobe.core.results import DeviationGain, Status


def sample_result(**changes):
    result = ep.Result(
        concept="nash",
        policy=ep.ProductPolicy([[1 / 3, 2 / 3], [0.1, 0, 0.9]], [["low", "high"], 3]),
        certified=True,
        status=Status.CERTIFIED,
        gap_bound=0.04321,
        gap_lower_bound=0.0,
        epsilon=0.05,
        delta=0.01,
        calls=12_345,
        calls_left=None,
        seed=2**100 + 1,
        players=("Zoë", "Bo"),
        values=np.array([0.25, 0.75]),
        value_intervals=np.array([[0.2, 0.3], [-math.inf, math.inf]]),
        player_gap_intervals=np.array([[0, 0.02], [0, 0.03]]),
        deviation_gains=(
            DeviationGain(0, "play low", -0.01, -0.04, 0.02),
            DeviationGain(1, "play 1", 0.005, -math.inf, 0.03),
        ),
        assumptions=("Calls are independent.",),
        history=((0, math.inf), (12_345, 0.04321)),
        simulator_version="v2",
    )
    return dataclasses.replace(result, **changes)
