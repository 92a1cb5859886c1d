from tokenyard.kernel.vocabulary import Vocabulary

class Model:
    unknown_id: int  # -1 if there is none.
    carries_total: bool

class WordLevel(Model):
    def __init__(self, vocabulary: Vocabulary, unknown_id: int | None) -> None: ...
