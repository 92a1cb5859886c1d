"""SentencePiece's view of text, which Unigram and SentencePiece BPE share: a space is the character `▁`.

Nothing is normalized or dropped, so decoding gives the text back, and no language needs spaces between its words.
"""

import sys

from tokenyard import spec
from tokenyard.formats.spelling import BYTE_PIECES
from tokenyard.kernel.stages.matchers import Characters
from tokenyard.kernel.stages.splitters import Split
from tokenyard.kernel.train.word_counter import WordCounts
from tokenyard.spec import SPACE_MARK
from tokenyard.tokenizer import unicode
from tokenyard.tokenizer.plan import Pipeline
from tokenyard.training.options import Options
from tokenyard.training.vocabulary import added_tokens

BYTE_TOKENS = [piece.decode() for piece in BYTE_PIECES]


def word_counter(options: Options) -> WordCounts:
    """A word is any spaces and then a run of letters, of digits or of other signs.

    That keeps `dog.` and `dog!` from taking room beside `dog`. Only training splits there: since no piece spans
    such a boundary, encoding comes to the same without it.
    """
    letters = [span for name in ("upper", "lower", "uncased", "mark") for span in unicode.ranges(name)]
    digits = unicode.ranges("number")
    signs = unicode.layered(([(0, sys.maxunicode)], 1), (letters + digits + unicode.ranges_of(SPACE_MARK), 0))
    runs = (unicode.layered((letters, 1)), unicode.layered((digits, 1)), signs)
    serving = Pipeline(spec_of(spec.Bpe(tokens=()), options)).stages
    return WordCounts([*serving, *(Split(Characters(run, runs=True), "MergedWithPrevious") for run in runs)])


def byte_tokens(options: Options) -> list[str]:
    return BYTE_TOKENS if options.byte_fallback else []


def spec_of(model: spec.Bpe | spec.Unigram, options: Options) -> spec.Spec:
    return spec.Spec(
        model=model,
        added_tokens=added_tokens(options),
        # Metaspace's own prefix is left out before a space, and decoding would then lose that space.
        normalizers=(spec.Prepend(SPACE_MARK),),
        pre_tokenizers=(spec.Metaspace(prepend_scheme="never", split=False),),
        decoders=(
            spec.Replace(spec.Pattern(string=SPACE_MARK), " "),
            *([spec.ByteFallback()] if options.byte_fallback else []),
            spec.Fuse(),
            spec.StripDecoder(" ", start=1, stop=0),
        ),
    )
