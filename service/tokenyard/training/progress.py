"""How training tells of its progress."""

from collections.abc import Callable

Progress = Callable[[str, int, int | None], None]
"""Takes a stage's name, how much of it is done, and how much there is, if that is known."""


def silent(stage: str, done: int, total: int | None) -> None:
    pass
