"""Byte-pair encoding as the textbooks give it: start from characters, and merge the most frequent pair.

From low×5 lower×2 newest×6 widest×3 and `</w>` it learns es, est, est</w>, lo, low, and so on. Then `lowest`,
which it never saw, is `low est</w>`.
"""

from tokenyard.errors import TrainingError
from tokenyard.spec import Bpe, BPEDecoder, Fuse, Spec, WhitespaceSplit
from tokenyard.tokenizer import WordCounter
from tokenyard.training.merging import in_characters, learn_merges, pairs
from tokenyard.training.options import Options
from tokenyard.training.progress import Progress
from tokenyard.training.vocabulary import Trained, Words, added_tokens, characters, first_tokens

PRE_TOKENIZERS = (WhitespaceSplit(),)


def word_counter(options: Options) -> WordCounter:
    return WordCounter((), PRE_TOKENIZERS, options.special_tokens)


def train(words: Words, options: Options, progress: Progress) -> Trained:
    end_of_word = options.end_of_word or ""
    if end_of_word:
        _check_absent(end_of_word, words)
    alphabet = first_tokens(sorted(characters(words)) + ([end_of_word] if end_of_word else []), options)
    ending = [len(alphabet) - 1] if end_of_word else []
    tokens, merges = learn_merges(in_characters(words, alphabet, ending), alphabet, options, progress)
    spec = Spec(
        model=Bpe(tokens=tokens, merges=pairs(merges), unknown_id=0, end_of_word=end_of_word),
        added_tokens=added_tokens(options),
        pre_tokenizers=PRE_TOKENIZERS,
        decoders=(BPEDecoder(end_of_word) if end_of_word else Fuse(),),
    )
    return Trained(spec, merges)


def _check_absent(end_of_word: str, words: Words) -> None:
    symbol = end_of_word.encode()
    for word in words:
        if symbol in word:
            raise TrainingError(
                f"--end-of-word {end_of_word!r} occurs in the corpus, in {word.decode()[:60]!r}, and would be decoded "
                "as a space. Choose a symbol that the text does not use."
            )
