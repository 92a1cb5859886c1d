"""Shows how each word of a short text becomes tokens."""

import heapq
from collections.abc import Iterator
from itertools import groupby
from typing import Annotated

from msgspec import Meta, Struct

from tokenyard.kernel.models.base import TokenizerModel
from tokenyard.kernel.models.bpe.bpe import Bpe
from tokenyard.kernel.models.unigram import Unigram
from tokenyard.kernel.models.wordpiece import WordPiece
from tokenyard.tokenizer.tokens import Tokens

BEST_SPLITS = 5


class Merge(Struct):
    """The symbol at `index` and the next become `token`."""

    index: Annotated[int, Meta(description="The place of `left` among the symbols at this step.")]
    left: Annotated[str, Meta(description="The first symbol.")]
    right: Annotated[str, Meta(description="The symbol after it.")]
    token: Annotated[str, Meta(description="What the two become.")]
    rank: Annotated[int, Meta(description="The merge's priority. The lowest goes first.")]


class Match(Struct):
    """The tokens that the `rest` of the word starts with, longest first. The first is taken, if there is one."""

    rest: Annotated[str, Meta(description="What is left of the word.")]
    candidates: Annotated[list[str], Meta(description="The tokens that it starts with, longest first.")]
    token: Annotated[str | None, Meta(description="The one that is taken. Null if there is none.")]


class ScoredSplit(Struct):
    """A way to split the word, and the sum of its tokens' log probabilities."""

    tokens: Annotated[list[str], Meta(description="The tokens of this split.")]
    score: Annotated[float, Meta(description="The sum of their log probabilities.")]


class Word(Struct, omit_defaults=True):
    text: Annotated[str, Meta(description="The word, as the model is given it.")]
    ids: Annotated[list[int], Meta(description="Its token ids.")]
    tokens: Annotated[list[str], Meta(description="Its tokens, as the vocabulary spells them.")]
    added: Annotated[bool, Meta(description="Whether it is an added token, found before the model ran.")] = False
    symbols: Annotated[list[str] | None, Meta(description="BPE: what the merges start from.")] = None
    merges: Annotated[list[Merge] | None, Meta(description="BPE: the merges, in order.")] = None
    matches: Annotated[list[Match] | None, Meta(description="WordPiece: each step from the left.")] = None
    splits: Annotated[list[ScoredSplit] | None, Meta(description="Unigram: the best splits, best first.")] = None


class Explanation(Struct):
    normalized: Annotated[str, Meta(description="The text after the normalizer.")]
    words: Annotated[list[Word], Meta(description="The words that it is split into.")]
    ids: Annotated[list[int], Meta(description="The text's token ids, with any wrapping tokens.")]
    tokens: Annotated[list[str], Meta(description="The same tokens, as the vocabulary spells them.")]


def explain_word(model: TokenizerModel, tokens: Tokens, word: bytes, ids: list[int], banned: set[int]) -> Word:
    """`ids` are what encoding gave for this word; `banned` are those that the text may not spell."""
    explained = Word(word.decode(), ids, _names(tokens, ids))
    if isinstance(model, Bpe):
        explained.symbols, explained.merges = _merges(model, tokens, word, banned)
    elif isinstance(model, WordPiece):
        explained.matches = list(_matches(model, tokens, word, banned))
    elif isinstance(model, Unigram):
        # Of splits that tie, the one taken comes first.
        explained.splits = sorted(
            _best_splits(model, tokens, word, banned),
            key=lambda split: (-round(split.score, 3), split.tokens != explained.tokens),
        )
    return explained


def _names(tokens: Tokens, ids: list[int]) -> list[str]:
    return [tokens.spelling(id) or "" for id in ids]


def _merges(model: Bpe, tokens: Tokens, word: bytes, banned: set[int]) -> tuple[list[str], list[Merge]]:
    first, steps = model.trace(word, banned)
    symbols, merges = _names(tokens, first), []
    for index, rank, id in steps:
        merges.append(Merge(index, symbols[index], symbols[index + 1], tokens.spelling(id) or "", rank))
        symbols[index : index + 2] = [merges[-1].token]
    return _names(tokens, first), merges


def _matches(model: WordPiece, tokens: Tokens, word: bytes, banned: set[int]) -> Iterator[Match]:
    rest, prefix = word, b""
    fits = len(word.decode()) <= model.max_chars
    while rest:
        found = [
            (size, id) for size, id in model.trie.prefixes(prefix + rest) if size > len(prefix) and id not in banned
        ]
        candidates = _names(tokens, [id for _, id in reversed(found)]) if fits else []
        yield Match(rest.decode(), candidates, candidates[0] if candidates else None)
        if not candidates:
            return
        rest, prefix = rest[found[-1][0] - len(prefix) :], model.prefix


def _best_splits(model: Unigram, tokens: Tokens, word: bytes, banned: set[int]) -> Iterator[ScoredSplit]:
    """Viterbi's algorithm, keeping the best few ways to reach each position. None stands for an unknown character."""
    paths: dict[int, list[tuple[float, tuple[int | None, ...]]]] = {0: [(0.0, ())]}
    start = 0
    for character in word.decode():
        width = len(character.encode())
        steps: list[tuple[int, int | None, float]] = [
            (size, id, model.score(id)) for size, id in model.trie.prefixes(word[start:]) if id not in banned
        ]
        if not steps or steps[0][0] != width:
            steps.append((width, None, model.unknown_score))
        best = heapq.nlargest(BEST_SPLITS, paths.pop(start), key=lambda path: path[0])
        for size, id, score in steps:
            paths.setdefault(start + size, []).extend((total + score, (*ids, id)) for total, ids in best)
        start += width
    unknown = tokens.spelling(model.unknown_id) or ""
    for total, ids in heapq.nlargest(BEST_SPLITS, paths[start], key=lambda path: path[0]):
        names: list[str] = []
        for id, run in groupby(ids):
            names += [unknown] if id is None else [tokens.spelling(id) or "" for _ in run]
        yield ScoredSplit(names, total)
