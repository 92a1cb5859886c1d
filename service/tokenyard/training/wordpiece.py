"""WordPiece: merge the pair with the highest count(pair) / (count(first) × count(second)).

In hug×10 pug×5 pun×12 bun×4 hugs×5 the most frequent pair is `##u ##g`, but `##u` is everywhere. The first merge
is `##g ##s`, which scores 5 / (20 × 5).
"""

from tokenyard.errors import TrainingError
from tokenyard.spec import BertNormalizer, BertPreTokenizer, Spec, WordPiece, WordPieceDecoder
from tokenyard.tokenizer import WordCounter
from tokenyard.training.merging import learn_merges
from tokenyard.training.options import Options
from tokenyard.training.progress import Progress
from tokenyard.training.vocabulary import Trained, Words, added_tokens, first_tokens

NORMALIZERS = (BertNormalizer(lowercase=False),)
PRE_TOKENIZERS = (BertPreTokenizer(),)
PREFIX = "##"
MAX_WORD_CHARS = 100


def word_counter(options: Options) -> WordCounter:
    return WordCounter(NORMALIZERS, PRE_TOKENIZERS, options.special_tokens)


def train(words: Words, options: Options, progress: Progress) -> Trained:
    usable = {text: count for word, count in words.items() if len(text := word.decode()) <= MAX_WORD_CHARS}
    if not usable:
        raise TrainingError(
            f"Every word of the corpus has over {MAX_WORD_CHARS} characters, which makes it unknown to WordPiece. "
            "Use unigram for text without spaces."
        )
    initials = sorted({word[0] for word in usable})
    others = sorted({character for word in usable for character in word[1:]})
    alphabet = first_tokens(initials + [PREFIX + character for character in others], options)

    initial_ids = {character: id for id, character in enumerate(initials, len(options.special_tokens))}
    other_ids = {character: id for id, character in enumerate(others, len(alphabet) - len(others))}
    spelled = (([initial_ids[word[0]], *map(other_ids.__getitem__, word[1:])], count) for word, count in usable.items())
    tokens, merges = learn_merges(spelled, alphabet, options, progress, by_likelihood=True, prefix=PREFIX.encode())
    spec = Spec(
        model=WordPiece(tokens=tokens, unknown_id=0, prefix=PREFIX, max_word_chars=MAX_WORD_CHARS),
        added_tokens=added_tokens(options),
        normalizers=NORMALIZERS,
        pre_tokenizers=PRE_TOKENIZERS,
        decoders=(WordPieceDecoder(PREFIX),),
    )
    return Trained(spec, merges)
