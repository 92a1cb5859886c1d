"""The loop of every trainer that grows its vocabulary by merging pairs."""

from collections.abc import Iterable, Sequence

from tokenyard.kernel.train.merge_learner import MergeLearner
from tokenyard.spec import MAX_VOCAB_SIZE
from tokenyard.training.options import Options
from tokenyard.training.progress import Progress
from tokenyard.training.vocabulary import Merge, Words

# Once a long run of one character is a token, each merge would double it.
MAX_TOKEN_BYTES = 256


def learn_merges(
    words: Iterable[tuple[Iterable[int], int]],
    alphabet: Sequence[bytes],
    options: Options,
    progress: Progress,
    *,
    by_likelihood: bool = False,
    prefix: bytes = b"",
) -> tuple[list[bytes], list[Merge]]:
    """Takes words spelled in ids of `alphabet`. Returns it with a token for each merge after it, and the merges.

    `prefix` marks the tokens that continue a word, and falls away from the second of a pair.
    """
    tokens = list(alphabet)
    taken = {*tokens, *(token.encode() for token in options.special_tokens)}
    wanted = options.merges if options.vocab_size is None else options.vocab_size - len(taken)
    limit = MAX_VOCAB_SIZE - len(taken) if wanted is None else wanted

    learner = MergeLearner(words, len(tokens), by_likelihood=by_likelihood, min_count=options.min_count or 1)
    merges: list[Merge] = []
    while len(merges) < limit and (best := learner.best()):
        merge = Merge(*best)
        token = tokens[merge.left] + tokens[merge.right].removeprefix(prefix)
        if token in taken or len(token) > MAX_TOKEN_BYTES:
            learner.skip()
            continue
        learner.merge()
        merges.append(merge)
        tokens.append(token)
        taken.add(token)
        progress("Merging pairs", len(merges), wanted)
    return tokens, merges


def in_characters(
    words: Words, alphabet: Sequence[bytes], ending: Sequence[int] = ()
) -> Iterable[tuple[list[int], int]]:
    """Each word as the ids of its characters, followed by `ending`."""
    ids = {token.decode(): id for id, token in enumerate(alphabet)}
    return (([*map(ids.__getitem__, word.decode()), *ending], count) for word, count in words.items())


def pairs(merges: Iterable[Merge]) -> list[tuple[int, int]]:
    return [(merge.left, merge.right) for merge in merges]
