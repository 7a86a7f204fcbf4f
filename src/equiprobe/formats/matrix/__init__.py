"""A payoff matrix as people save it.

`reader` takes a file's `cells`, finds their `layout`, looks for `margins` that nobody can play, and
gives the game of one of the `readings`. Only the last does without Polars, which is slow to import.
"""
