"""Ready-made games."""

from equiprobe.catalog.battles import blotto
from equiprobe.catalog.classics import chicken, rock_paper_scissors
from equiprobe.catalog.lookup import get, summaries
from equiprobe.catalog.markets import auction, market_entry
from equiprobe.catalog.shaped import cournot, security
from equiprobe.catalog.structured import (
    dynamic_pricing,
    hidden_edge,
    needle_bandit,
    revealing_action,
)

__all__ = [
    "auction",
    "blotto",
    "chicken",
    "cournot",
    "dynamic_pricing",
    "get",
    "hidden_edge",
    "market_entry",
    "needle_bandit",
    "revealing_action",
    "rock_paper_scissors",
    "security",
    "summaries",
]
