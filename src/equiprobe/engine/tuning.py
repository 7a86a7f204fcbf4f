"""The values that pace the engine. They affect a run's cost, and never its bounds."""

from typing import NamedTuple


class Tuning(NamedTuple):
    """A family changes one of these only where `benchmarks.tails` shows that it needs its own.

    Attributes:
        smallest_round: A smaller round is not worth a new fit of the model.
        largest_round: A larger one takes too much memory.
        exploration_growth: An exploration round is this share of what is known of its policy.
        forecast_share: It may also be this share of the forecast, which is too small to matter.
        least_growth: Every round is at least this share of the calls so far, to bound the planning.
        audit_step: A round of an audit is this share of its forecast, so as not to overshoot.
        audit_growth: It is at most this share of the calls so far, to keep the model fresh.
        frozen_horizon: In a search, a frozen audit starts only if its forecast is within this many
            times the calls so far.
        horizon: The same for any other audit. No bet is tuned to a later end than that.
        patience: An audit is compared with a fresh one each time that it has grown this much dearer
            than forecast, and is dropped if that one is this much cheaper.
        exploring_share: While a given policy looks exploitable, this share of the calls looks for
            better deviations.
    """

    smallest_round: int = 12
    largest_round: int = 1_000_000
    exploration_growth: float = 0.35
    forecast_share: float = 0.01
    least_growth: float = 0.03
    audit_step: float = 0.3
    audit_growth: float = 0.3
    frozen_horizon: float = 12.0
    horizon: float = 20.0
    patience: float = 1.5
    exploring_share: float = 0.3
