"""BPE over the 256 bytes, inside the words of a pattern, as GPT's tokenizers are made. No text is unknown to it."""

from tokenyard.errors import TrainingError
from tokenyard.formats import split_for
from tokenyard.formats.spelling import spell
from tokenyard.spec import Bpe, ByteLevel, Spec
from tokenyard.tokenizer import WordCounter
from tokenyard.training.merging import learn_merges, pairs
from tokenyard.training.options import DEFAULT_PATTERN, Options
from tokenyard.training.progress import Progress
from tokenyard.training.vocabulary import Trained, Words, added_tokens, check_first_tokens

BYTES = [bytes([byte]) for byte in range(256)]


def word_counter(options: Options) -> WordCounter:
    return WordCounter((), split_for(options.pattern or DEFAULT_PATTERN), options.special_tokens)


def train(words: Words, options: Options, progress: Progress) -> Trained:
    check_first_tokens(BYTES + [token.encode() for token in options.special_tokens], options)
    # Each byte's id is its value, so a word is already spelled in ids.
    tokens, merges = learn_merges(words.items(), BYTES, options, progress)
    for token in tokens:
        if spell(token) in options.special_tokens:
            raise TrainingError(
                f"--special {spell(token)!r} is how a byte-level vocabulary spells the bytes {token!r}, so the two "
                "would share an id. Choose another, such as '<|end|>'."
            )
    spec = Spec(
        model=Bpe(tokens=tokens, merges=pairs(merges), byte_level=True),
        added_tokens=added_tokens(options, first_id=len(tokens)),
        pre_tokenizers=split_for(options.pattern or DEFAULT_PATTERN),
        decoders=(ByteLevel(),),
    )
    return Trained(spec, merges)
