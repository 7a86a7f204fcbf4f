"""What to sample next. Ask and tell only: no I/O, and no calls to a simulator."""

from equiprobe.learners.dispatcher import Dispatcher
from equiprobe.learners.method import Goal, Method
from equiprobe.learners.rounds import Request

__all__ = ["Dispatcher", "Goal", "Method", "Request"]
