"""Claude's pipeline: normalize and mark the whole text, then split each segment into the fewest tokens."""

from functools import cache

from tokenyard import spec
from tokenyard.formats.claude import MARKS
from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.core.vocabulary import Vocabulary
from tokenyard.kernel.engine.segmenter import Segmenter, adjacent_kinds
from tokenyard.kernel.stages.word_marks import WordMarks
from tokenyard.tokenizer import claude_characters, unicode
from tokenyard.tokenizer.plan import Plan

# The two newlines after a message can share a token with the text's own, so they are encoded with it. That token is
# the frame's, and is taken off the count.
FRAME_TOKENS = 1

_KINDS = _OTHER, _LETTER, _IDEOGRAPH, _DIGIT, _SPACE, _LAYOUT, _WORD_START, _CASE, _WORD_END = range(9)
_ANY = range(16)


def plans(model: spec.ClaudePieces, vocabulary: Vocabulary) -> tuple[Plan, Plan]:
    """For a frame that ends in a word's start, and for one that does not."""
    normalizer = claude_characters.normalizer(model.folds_quotes)
    traits, lowercase = claude_characters.traits(), claude_characters.lowercase()
    segmenter = _segmenter(model, vocabulary)

    def plan(frame_opens_word: bool) -> Plan:
        marks = WordMarks(normalizer, traits, lowercase, model.min_all_caps or 0, frame_opens_word)
        return Plan([marks], segmenter, segment_stages=[], needs_origins=False)

    return plan(True), plan(False)


def _segmenter(model: spec.ClaudePieces, vocabulary: Vocabulary) -> Segmenter:
    """Puts a boundary between two kinds of character that no token has side by side."""
    partial = {id for id, token in enumerate(model.tokens) if not token.decode(errors="ignore")}
    joined = adjacent_kinds(vocabulary, _kinds(), partial)
    rules = [
        (_ANY, {left for left in _KINDS if (left, right) not in joined}, {right}, _ANY)
        for right in _KINDS
        if right != _WORD_END
    ]
    return Segmenter(_kinds(), rules)


@cache
def _kinds() -> CharTable:
    """Any division gives the same counts. This one gives short segments."""

    def marks(*names: str) -> list[unicode.Range]:
        return unicode.ranges_of(MARKS[name].decode() for name in names)

    return unicode.layered(
        *((unicode.ranges(name), _LETTER) for name in ("upper", "lower", "uncased", "mark")),
        ([*unicode.BERT_IDEOGRAPHS, (0xAC00, 0xD7A3)], _IDEOGRAPH),
        (unicode.ranges_of("0123456789"), _DIGIT),
        (unicode.ranges_of(" "), _SPACE),
        (unicode.ranges_of("\t\n"), _LAYOUT),
        (marks("⟨bow⟩"), _WORD_START),
        (marks("⟨shift⟩", "⟨caps⟩"), _CASE),
        (marks("⟨eow⟩"), _WORD_END),
    )
