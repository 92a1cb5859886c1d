from typing import final

@final
class InitialSymbols: ...
