"""A vocabulary of whole words: the most frequent stay, and every other is `<UNK>`.

Without its rarest word, `I like this movie sooooo much.` is `I like this movie <UNK> much .`
"""

from tokenyard.errors import TrainingError
from tokenyard.spec import MAX_VOCAB_SIZE, BertNormalizer, BertPreTokenizer, Spec, WordLevel
from tokenyard.tokenizer import WordCounter
from tokenyard.training.options import Options
from tokenyard.training.progress import Progress
from tokenyard.training.vocabulary import Trained, Words, added_tokens

# Chinese has no spaces, so each of its characters counts as a word.
NORMALIZERS = (BertNormalizer(clean_text=False, handle_chinese_chars=True, lowercase=False),)
PRE_TOKENIZERS = (BertPreTokenizer(),)


def word_counter(options: Options) -> WordCounter:
    return WordCounter(NORMALIZERS, PRE_TOKENIZERS, options.special_tokens)


def train(words: Words, options: Options, progress: Progress) -> Trained:
    specials = [token.encode() for token in options.special_tokens]
    room = (options.vocab_size or MAX_VOCAB_SIZE) - len(specials)
    if room < 1:
        raise TrainingError(
            f"--vocab-size {options.vocab_size} leaves no room for a word beside {', '.join(options.special_tokens)}. "
            f"Ask for at least {len(specials) + 1}."
        )
    frequent = [word for word, count in words.items() if count >= (options.min_count or 1) and word not in specials]
    if not frequent:
        raise TrainingError(
            f"--min-count {options.min_count} keeps no word: the highest count is {max(words.values())}. Lower it."
        )
    frequent.sort(key=lambda word: -words[word])  # Stable, so a tie goes to the word met first.
    model = WordLevel(tokens=specials + frequent[:room], unknown_id=0)
    return Trained(
        Spec(model=model, added_tokens=added_tokens(options), normalizers=NORMALIZERS, pre_tokenizers=PRE_TOKENIZERS)
    )
