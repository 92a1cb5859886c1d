"""SentencePiece's view of text, which Unigram and SentencePiece BPE share: a space is the character `▁`.

Nothing is normalized or dropped, so decoding gives the text back, and no language needs spaces between its words.
"""

from tokenyard.spec import (
    SPACE_MARK,
    Bpe,
    ByteFallback,
    Fuse,
    Pattern,
    Prepend,
    Replace,
    Spec,
    Split,
    StripDecoder,
    Unigram,
)
from tokenyard.tokenizer import WordCounter
from tokenyard.training.options import Options
from tokenyard.training.vocabulary import added_tokens

NORMALIZERS = (Prepend(SPACE_MARK), Replace(Pattern(string=" "), SPACE_MARK))
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]

# A piece is spaces and then letters, or digits, or other signs, so that `dog.` and `dog!` take no room beside `dog`.
# Only training makes these cuts: since no piece spans one, encoding comes to the same without them.
_WORD = r"▁*(?:[\p{L}\p{M}]+|\p{N}+|[^▁\p{L}\p{M}\p{N}]+)|▁+"


def word_counter(options: Options) -> WordCounter:
    return WordCounter(NORMALIZERS, (Split(Pattern(regex=_WORD)),), options.special_tokens)


def byte_tokens(options: Options) -> list[str]:
    return BYTE_TOKENS if options.byte_fallback else []


def spec_of(model: Bpe | Unigram, options: Options) -> Spec:
    fallback = (ByteFallback(),) if options.byte_fallback else ()
    return Spec(
        model=model,
        added_tokens=added_tokens(options),
        normalizers=NORMALIZERS,
        decoders=(Replace(Pattern(string=SPACE_MARK), " "), *fallback, Fuse(), StripDecoder(" ", start=1, stop=0)),
    )
