"""One running copy of a user's program, and one exchange of lines with it."""

import json
import os
import signal
import subprocess
import sys
import threading
import weakref
from collections.abc import Sequence
from contextlib import suppress
from typing import Any, ClassVar

from equiprobe.runs.interrupts import uninterrupted
from equiprobe.runs.plain import to_text

LONGEST_ANSWER = 2**24
LONGEST_QUOTE = 200
# How long a program may take to end by itself, once its input is closed.
GRACE_SECONDS = 1.0


class ProgramError(RuntimeError):
    """The program did not start, ended, took too long, reported an error or broke the protocol."""


class Program:
    """Stopped after any fault, since its next line might be the answer to an earlier request."""

    _started: ClassVar[weakref.WeakSet["Program"]] = weakref.WeakSet()

    def __init__(self, words: Sequence[str], timeout: float) -> None:
        # In a session of its own, a time-out can end whatever the program has started, too.
        try:
            self._process = subprocess.Popen(
                words, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
            )
        except OSError as error:
            raise ProgramError(
                f"{words[0]} could not be started: {error.strerror}. If it is a script, its first "
                f"line must be #! and the path of its interpreter, with a Unix line ending"
            ) from None
        assert self._process.stdin is not None
        assert self._process.stdout is not None
        self._input, self._output = self._process.stdin, self._process.stdout
        self._name, self._timeout, self._owner = words[0], timeout, os.getpid()
        self._requests = 0
        self._timed_out = self._is_busy = self.is_stopped = False
        self._started.add(self)

    @classmethod
    def kill_busy(cls) -> None:
        """For a worker that is about to end at once. Idle programs will see their input close."""
        for program in list(cls._started):
            if program._is_busy and not program.is_stopped:
                program._kill()

    def ask(self, request: dict[str, Any], wanted: Sequence[str]) -> list[Any]:
        """Send a request, and return these fields of its answer."""
        self._requests += 1
        line = to_text({"id": self._requests} | request)
        self._is_busy = True
        try:
            fields = self._fields(self._exchange(line), wanted)
        except BaseException:
            self.stop()
            raise
        self._is_busy = False
        return fields

    @uninterrupted()
    def stop(self) -> None:
        """End the program: at once if it is at work, and otherwise by closing its input."""
        if self.is_stopped or self._owner != os.getpid():
            return
        self.is_stopped = True
        if self._is_busy:
            self._kill()
        with suppress(OSError):
            self._input.close()
        try:
            self._process.wait(GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            self._kill()
            self._process.wait()
        self._output.close()

    def _exchange(self, line: str) -> bytes:
        alarm = threading.Timer(self._timeout, self._time_out)
        alarm.daemon = True
        alarm.start()
        try:
            with suppress(BrokenPipeError):
                self._input.write(line.encode() + b"\n")
                self._input.flush()
            answer = self._output.readline(LONGEST_ANSWER)
        finally:
            alarm.cancel()
        if self._timed_out:
            raise ProgramError(
                f"{self._name} gave no answer within the time-out of {self._timeout:g} seconds. "
                f"It must end each answer with a newline, and flush its output"
            )
        if not answer:
            with suppress(subprocess.TimeoutExpired):
                status = self._process.wait(GRACE_SECONDS)
                raise ProgramError(f"{self._name} ended with status {status} before it answered")
            raise ProgramError(f"{self._name} closed its output before it answered")
        return answer

    def _fields(self, line: bytes, wanted: Sequence[str]) -> list[Any]:
        try:
            answer = json.loads(line)
        except (ValueError, RecursionError):
            answer = None
        if not isinstance(answer, dict):
            fault = "which is no JSON object; anything but answers must go to standard error"
        elif answer.get("error"):
            raise ProgramError(f"{self._name} reported an error: {answer['error']}")
        elif answer.get("id") != self._requests:
            fault = f'which lacks the request\'s "id": {self._requests}; write one line per request'
        elif missing := [name for name in wanted if name not in answer]:
            fault = f'which has no "{missing[0]}"'
        else:
            return [answer[name] for name in wanted]
        quoted = line[:LONGEST_QUOTE].decode(errors="replace").strip()
        raise ProgramError(f"{self._name} answered {quoted!r}, {fault}")

    def _time_out(self) -> None:
        self._timed_out = True
        self._kill()

    def _kill(self) -> None:
        if sys.platform == "win32":
            self._process.kill()
        else:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(self._process.pid, signal.SIGKILL)
