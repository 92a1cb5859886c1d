"""BPE over the characters of raw text, spaces included, as Llama 2's and Mistral's tokenizers are made."""

from tokenyard.spec import Bpe
from tokenyard.training.merging import in_characters, learn_merges, pairs
from tokenyard.training.options import Options
from tokenyard.training.progress import Progress
from tokenyard.training.raw_text import byte_tokens, spec_of, word_counter
from tokenyard.training.vocabulary import Trained, Words, characters, first_tokens

__all__ = ["train", "word_counter"]


def train(words: Words, options: Options, progress: Progress) -> Trained:
    alphabet = first_tokens(byte_tokens(options) + sorted(characters(words)), options)
    tokens, merges = learn_merges(in_characters(words, alphabet), alphabet, options, progress)
    model = Bpe(
        tokens=tokens, merges=pairs(merges), unknown_id=0, byte_fallback=options.byte_fallback, fuse_unknown=True
    )
    return Trained(spec_of(model, options), merges)
