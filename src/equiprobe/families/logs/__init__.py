"""Games known from a log of matches. They make no calls, so they need no engine's loop."""

from equiprobe.families.logs.verdict import judge_log

__all__ = ["judge_log"]
