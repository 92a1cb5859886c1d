from typing import Self, final

from typing_extensions import Buffer

@final
class LeasedMapping(Buffer):
    def __new__(cls, descriptor: int) -> Self: ...
