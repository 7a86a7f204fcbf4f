"""Ready-made games."""

from equiprobe.catalog.battles import blotto
from equiprobe.catalog.classes import (
    dynamic_pricing,
    hidden_edge,
    needle_bandit,
    revealing_action,
)
from equiprobe.catalog.classics import chicken, rock_paper_scissors
from equiprobe.catalog.crowds import call_market
from equiprobe.catalog.episodic import fishery, pursuit
from equiprobe.catalog.lookup import get, summaries
from equiprobe.catalog.markets import auction, market_entry
from equiprobe.catalog.roads import traffic
from equiprobe.catalog.shaped import cournot, security

__all__ = [
    "auction",
    "blotto",
    "call_market",
    "chicken",
    "cournot",
    "dynamic_pricing",
    "fishery",
    "get",
    "hidden_edge",
    "market_entry",
    "needle_bandit",
    "pursuit",
    "revealing_action",
    "rock_paper_scissors",
    "security",
    "summaries",
    "traffic",
]
