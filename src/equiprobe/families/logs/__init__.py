"""What to make of a log: which policy, and which matches next. No bound rests on any of it."""

from equiprobe.families.logs.verdict import judge_log

__all__ = ["judge_log"]
