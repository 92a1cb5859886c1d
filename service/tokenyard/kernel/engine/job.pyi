from typing import Self, final

@final
class Job:
    def __new__(cls, wraps: bool, parse_specials: bool) -> Self: ...
