from typing import final

from tokenyard.kernel.stages.text import Normalizer

@final
class NormalForm(Normalizer): ...

def normal_form(
    decompositions: dict[str, str], orders: dict[str, int], compositions: dict[str, str], unstable: list[str]
) -> NormalForm: ...
