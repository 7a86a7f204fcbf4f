"""Ready-made games."""

from equiprobe.catalog.battles import blotto
from equiprobe.catalog.classics import chicken, rock_paper_scissors
from equiprobe.catalog.lookup import get, summaries
from equiprobe.catalog.markets import auction, market_entry

__all__ = [
    "auction",
    "blotto",
    "chicken",
    "get",
    "market_entry",
    "rock_paper_scissors",
    "summaries",
]
