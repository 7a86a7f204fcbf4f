"""What to sample next. Ask and tell only: no I/O, and no calls to a simulator."""

from equiprobe.learners.dispatcher import Dispatcher, Request
from equiprobe.learners.finder import Finder
from equiprobe.learners.judge import Judge
from equiprobe.learners.method import Goal, Method

__all__ = ["Dispatcher", "Finder", "Goal", "Judge", "Method", "Request"]
