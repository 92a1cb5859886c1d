"""Signals and exiting, for a lone worker, the supervisor and its children alike."""

import os
import signal
import sys
from collections.abc import Callable
from typing import NoReturn


def on_hangup(action: Callable[[], object]) -> None:
    if hasattr(signal, "SIGHUP"):
        signal.signal(signal.SIGHUP, lambda _signal, _frame: action())


def exit_now() -> NoReturn:
    """Exits without waiting for pool threads, whose requests have been given up."""
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(0)
