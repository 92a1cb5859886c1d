from typing import final

from typing_extensions import disjoint_base

@final
class ModelState: ...

@disjoint_base
class TokenizerModel:
    unknown_id: int  # -1 if there is none.
    carries_total: bool
    def __init__(self, unknown_id: int | None, byte_ids: dict[int, int] | None = None) -> None: ...
    def __reduce_cython__(self) -> tuple[object, ...]: ...
    def __setstate_cython__(self, state: tuple[object, ...], /) -> None: ...
