"""Decides which of a tokenizer's stages run on the whole text, and which only on segments that the cache lacks."""

from collections.abc import Iterable
from dataclasses import dataclass

from tokenyard import spec
from tokenyard.kernel.core.vocabulary import Vocabulary
from tokenyard.kernel.engine.segmenter import Segmenter
from tokenyard.kernel.stages.splitters import AddedTokens
from tokenyard.kernel.stages.text import Stage, Stages
from tokenyard.tokenizer import segmenters, unicode
from tokenyard.tokenizer.normalizers import normalizer_stages
from tokenyard.tokenizer.pre_tokenizers import pre_tokenizer_steps, segmenter_before


@dataclass
class Plan:
    text_stages: list[Stage]  # These run on the whole text, before the cache.
    segmenter: Segmenter | None
    segment_stages: list[Stage]  # These run on each segment that the cache lacks.
    needs_origins: bool  # Some stage must know which word is the text's first.
    model_sees_segments: bool = False  # The original library gives the model whole texts, and we give it segments.


class Pipeline:
    """All that happens to a text before the model, in order."""

    def __init__(self, tokenizer: spec.Spec) -> None:
        steps, added = tokenizer.pre_tokenizers, tokenizer.added_tokens
        self._marks_first = any(isinstance(step, spec.Metaspace) and step.prepend_scheme == "first" for step in steps)
        self._normalizers = [
            stage for step in tokenizer.normalizers for stage in normalizer_stages(step, self._marks_first)
        ]
        normalize = Stages(self._normalizers)
        self.added_spellings = {
            token.id: normalized(normalize, token.content) if token.normalized else token.content for token in added
        }
        self._added_raw = self._find(token for token in added if not token.normalized)
        self._added_normalized = self._find(token for token in added if token.normalized)
        self._pre_tokenizers = _without_idle_split(tokenizer)
        self._steps = [
            step
            for index, each in enumerate(self._pre_tokenizers)
            for step in pre_tokenizer_steps(each, tokenizer.model.byte_level, is_first=index == 0)
        ]

    def _find(self, tokens: Iterable[spec.AddedToken]) -> list[Stage]:
        found = list(tokens)
        spellings = [self.added_spellings[token.id].encode() for token in found]
        return [AddedTokens(found, spellings, unicode.members("white"), unicode.members("word"))] if found else []

    @property
    def normalizing(self) -> list[Stage]:
        return [*self._added_raw, *self._normalizers, *self._added_normalized]

    @property
    def stages(self) -> list[Stage]:
        return self.normalizing + [step.stage for step in self._steps]

    def plan(self, tokenizer: spec.Spec, vocabulary: Vocabulary) -> Plan:
        stages, steps = self.stages, self._pre_tokenizers
        # Only a whole text knows which of its words is the first.
        late_first = self._marks_first and any(isinstance(step, spec.Metaspace) for step in steps[1:])
        needs_origins = late_first or (self._marks_first and bool(self._normalizers))

        def cache_at(index: int, segmenter: Segmenter | None, model_sees_segments: bool = False) -> Plan:
            return Plan(
                stages[:index], segmenter, stages[index:], needs_origins, model_sees_segments and segmenter is not None
            )

        match tokenizer.normalizers, steps:
            case (spec.BertNormalizer() as options,), (spec.BertPreTokenizer(),) if not self._added_normalized:
                return cache_at(len(self._added_raw), segmenters.before_bert_normalizer(options))
            case _, (spec.Metaspace(split=False, replacement=mark),):
                return cache_at(len(stages) - 1, segmenters.for_vocabulary(tokenizer.model, vocabulary, mark), True)
            case (*_, spec.Replace(pattern=spec.Pattern(string=" "), content=mark)), () if (
                len(mark) == 1 and not self._added_normalized
            ):
                return cache_at(len(stages) - 1, segmenters.for_vocabulary(tokenizer.model, vocabulary, mark), True)
            case _, ():
                return cache_at(len(stages), segmenters.for_vocabulary(tokenizer.model, vocabulary, None), True)
        for index in range(0 if late_first else len(self._steps)):
            if segmenter := segmenter_before(self._steps[index:]):
                return cache_at(len(self.normalizing) + index, segmenter)
        return cache_at(len(stages), None)


def _without_idle_split(tokenizer: spec.Spec) -> tuple[spec.PreTokenizer | spec.TiktokenSplit, ...]:
    """Gemma splits at spaces after replacing them all. That does nothing, but would hide its segments."""
    match tokenizer.normalizers, tokenizer.pre_tokenizers:
        case (*_, spec.Replace() as replace), (spec.Split(invert=False) as split, *rest) if (
            replace.pattern == split.pattern == spec.Pattern(string=" ") and " " not in replace.content
        ):
            return tuple(rest)
    return tokenizer.pre_tokenizers


def normalized(stages: Stages, text: str, parse_specials: bool = False) -> str:
    return b"".join(part for part, _ in stages.parts(text, parse_specials)).decode()
