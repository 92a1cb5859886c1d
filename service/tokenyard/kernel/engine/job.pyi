from typing import Self, final

@final
class Job:
    def __new__(cls, text: str, parse_specials: bool) -> Self: ...
