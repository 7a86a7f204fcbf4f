"""The verb `certify`: a bound from a log of matches, or from a simulator."""

import inspect
import math
import os
from collections.abc import Mapping
from typing import Any

from equiprobe.api.sampled import certify_by_sampling, learn
from equiprobe.core.concepts import Concept, as_concept
from equiprobe.core.errors import InputError
from equiprobe.core.policies import PolicyLike
from equiprobe.core.results import Result
from equiprobe.engine.method import Goal
from equiprobe.families.logs import judge_log
from equiprobe.families.logs.game import MatchLog, on_common_actions
from equiprobe.families.logs.model import scales_of

_RUNNING_OPTIONS = inspect.signature(learn).parameters.keys() - {"game", "method"}


def certify(
    game: Any,
    concept: str | Concept | None = None,
    *,
    policy: PolicyLike | None = None,
    epsilon: float | None = None,
    delta: float = 0.05,
    **options: Any,
) -> Result:
    """Bound a gap from both sides, from matches already played or by calling a simulator.

    Args:
        game: What `read_log` returned, or a path or a data frame for it to read. Or else a game
            as `learn` takes it, which is sampled until `policy` meets or misses `epsilon`.
        concept: "nash", "pure-nash", "ce", "cce" or a `Concept`. By default Nash or, for a game,
            what `learn` would take.
        policy: A `Policy`, one mixture per player, a table of joint probabilities, or
            `{profile: probability}`. A log needs none: it gives the policy with the least bound.
        epsilon: The gap to certify, in reward units. By default it follows what is at stake.
        delta: The chance allowed for a wrong bound.
        options: For a path or a data frame, those of `read_log`. For a game, those of `learn`.

    Example:
        >>> certify("matches.csv", actions="left,right", winner="winner", symmetric=True)
    """
    is_table = isinstance(game, str | os.PathLike | Mapping) or hasattr(type(game), "columns")
    if not is_table and not isinstance(game, MatchLog):
        if policy is None:
            raise InputError("certify needs a policy, or a log; to find a policy, call learn")
        _check_options(options, _RUNNING_OPTIONS, "certify")
        return certify_by_sampling(
            game, concept, policy=policy, epsilon=epsilon, delta=delta, **options
        )
    chosen = as_concept("nash" if concept is None else concept)
    # Bad options are refused before a long read.
    goal = Goal.checked(epsilon, delta, options.pop("seed", 0), None, None)
    log = _as_log(game, options)
    if policy is not None:
        log, policy = on_common_actions(log, policy)
        policy = chosen.admit(policy, log.actions)
    if epsilon is not None:
        return judge_log(log, chosen, policy, goal.epsilon, goal.delta)
    scales = scales_of(log)
    result = judge_log(log, chosen, policy, scales.epsilon(), goal.delta)
    limits = scales.player_limits()
    over = limits[result.player_gap_intervals[:, 1] > limits]
    if result.certified and over.min(initial=math.inf) < result.gap_bound:
        return judge_log(log, chosen, policy, float(over.min()), goal.delta)
    return result


def _check_options(options: dict[str, Any], known: set[str], taker: str) -> None:
    if unknown := options.keys() - known:
        raise InputError(
            f"{taker} takes no {min(unknown)}; its options are {', '.join(sorted(known))}"
        )


def _as_log(source: Any, options: dict[str, Any]) -> MatchLog:
    if isinstance(source, MatchLog):
        if options:
            raise InputError(f"a log that has been read takes no {min(options)}; see read_log")
        return source
    from equiprobe.formats.logs import read_log  # Polars is slow to import

    _check_options(options, inspect.signature(read_log).parameters.keys() - {"source"}, "a log")
    return read_log(source, **options)
