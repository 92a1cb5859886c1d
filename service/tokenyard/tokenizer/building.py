"""Builds, from a `Spec`, all that a tokenizer never changes."""

from dataclasses import dataclass

from tokenyard import spec
from tokenyard.errors import ArtifactError
from tokenyard.formats.spelling import BYTE_PIECES
from tokenyard.kernel.core.chars import CharTable
from tokenyard.kernel.core.saving import Block
from tokenyard.kernel.core.vocabulary import Vocabulary
from tokenyard.kernel.engine.uncached import UncachedEncoder
from tokenyard.kernel.engine.whole_words import WholeWords
from tokenyard.kernel.models.base import TokenizerModel
from tokenyard.kernel.models.bpe.bpe import Bpe
from tokenyard.kernel.models.fewest_tokens import FewestTokens
from tokenyard.kernel.models.unigram import Unigram
from tokenyard.kernel.models.word_level import WordLevel
from tokenyard.kernel.models.wordpiece import WordPiece
from tokenyard.kernel.stages.text import Stages
from tokenyard.tokenizer import claude, unicode
from tokenyard.tokenizer.decoding import Decoder, make_decoder
from tokenyard.tokenizer.matchers import needs_regex
from tokenyard.tokenizer.plan import Pipeline, Plan
from tokenyard.tokenizer.tokens import Tokens


@dataclass(frozen=True, kw_only=True)
class Tables:
    """What is slow to build. Any number of tokenizers can share it."""

    algorithm: spec.Algorithm
    tokens: Tokens
    tokens_are_bytes: bool  # Each token is spelled as the bytes that it covers, so its length gives its offsets.
    unknown_id: int | None
    special_tokens: dict[str, int]
    is_control: Block  # By id: whether it is a special token other than the unknown one.
    wrapping: spec.Wrapping
    compiled: bool  # No pattern needs the `regex` module.
    white: CharTable
    normalizing: Stages
    plan: Plan
    bare_plan: Plan | None  # Only Claude's have one, for a frame that does not end in a word's start.
    model: TokenizerModel
    whole_words: WholeWords
    decoder: Decoder


def build_tables(tokenizer: spec.Spec) -> Tables:
    tokens, model = Tokens(tokenizer), tokenizer.model
    if tokenizer.added_tokens and isinstance(model, spec.ClaudePieces):
        raise ArtifactError("A Claude vocabulary has no ids, so it takes no special tokens. Leave out --special.")
    for id in tokenizer.wrapping.before + tokenizer.wrapping.after:
        if tokens.spelling(id) is None:
            raise ArtifactError(f"The post-processor adds id {id}, which is no token. Use the publisher's file.")

    special_tokens = {token.content: token.id for token in tokenizer.added_tokens if token.special}
    is_control = bytearray(tokens.size)
    for id in special_tokens.values():
        is_control[id] = id != model.unknown_id
    pipeline = Pipeline(tokenizer)
    if isinstance(model, spec.ClaudePieces):
        plan, bare_plan = claude.plans(model, tokens.vocabulary)
    else:
        plan, bare_plan = pipeline.plan(tokenizer, tokens.vocabulary), None
    compiled = not any(map(needs_regex, (*tokenizer.normalizers, *tokenizer.pre_tokenizers)))
    built_model = _build_model(model, tokens.vocabulary, plan.model_sees_segments)
    control, white = Block(bytes(is_control)), unicode.members("white")
    uncached = UncachedEncoder(plan.segment_stages, built_model, control, tokenizer.wrapping, white)
    return Tables(
        algorithm=tokenizer.algorithm,
        tokens=tokens,
        tokens_are_bytes=_tokens_are_bytes(model),
        unknown_id=model.unknown_id,
        special_tokens=special_tokens,
        is_control=control,
        wrapping=tokenizer.wrapping,
        compiled=compiled,
        white=white,
        normalizing=Stages(pipeline.normalizing),
        plan=plan,
        bare_plan=bare_plan,
        model=built_model,
        whole_words=WholeWords(_likely_words(model) if compiled and plan.segmenter else [], uncached),
        decoder=make_decoder(tokenizer, tokens, pipeline.added_spellings),
    )


def _likely_words(model: spec.AnyModel) -> list[bytes]:
    """Each token as a segment would spell it. A wrong guess costs only room, since `WholeWords` encodes each."""
    if isinstance(model, spec.Bpe):
        mark = spec.SPACE_MARK.encode()
        return list(model.tokens) if model.byte_level else [token.replace(mark, b" ") for token in model.tokens]
    if isinstance(model, spec.WordPiece | spec.WordLevel):
        return [spelling for token in model.tokens for spelling in (b" " + token, token)]
    return []  # Most of Unigram's time goes on words of several tokens.


def _tokens_are_bytes(model: spec.AnyModel) -> bool:
    if not (isinstance(model, spec.Bpe) and model.byte_level):
        return False
    return model.unknown_id is None and not (model.prefix or model.suffix or model.end_of_word)


def _build_model(model: spec.AnyModel, vocabulary: Vocabulary, model_sees_segments: bool) -> TokenizerModel:
    if isinstance(model, spec.WordLevel):
        return WordLevel(vocabulary, model.unknown_id)
    if isinstance(model, spec.WordPiece):
        return WordPiece(model)
    if isinstance(model, spec.ClaudePieces):
        return FewestTokens(model.tokens)
    listed = enumerate(model.tokens) if model.byte_fallback else ()
    byte_ids = {BYTE_PIECES[token]: id for id, token in listed if token in BYTE_PIECES}
    if isinstance(model, spec.Unigram):
        return Unigram(model, byte_ids, carries_total=model_sees_segments or model.float32)
    return Bpe(model, vocabulary, byte_ids)
