"""Each pre-tokenizer, as kernel stages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from tokenyard import spec
from tokenyard.formats.patterns import PATTERNS
from tokenyard.formats.spelling import ALPHABET
from tokenyard.kernel.engine.segmenter import Segmenter
from tokenyard.kernel.stages import normalize
from tokenyard.kernel.stages.matchers import Callback, Characters, Literal
from tokenyard.kernel.stages.patterns import PatternFamily, PatternMatcher
from tokenyard.kernel.stages.splitters import Split
from tokenyard.kernel.stages.text import Stage
from tokenyard.tokenizer import segmenters, unicode
from tokenyard.tokenizer.regexes import Regex, matcher_for


@dataclass(frozen=True)
class Step:
    stage: Stage
    segmenter: Callable[[], Segmenter] | None = None
    """Makes a segmenter whose segments this stage treats just as it would the whole."""


@dataclass(frozen=True)
class _CompiledPattern:
    family: PatternFamily
    max_digits: int = 3
    contractions: bool = True
    whole_trailing_space: bool = False

    def step(self) -> Step:
        matcher = PatternMatcher(
            unicode.kinds(), self.family, self.max_digits, self.contractions, self.whole_trailing_space
        )
        return Step(Split(matcher), partial(segmenters.for_pattern, self.family, self.whole_trailing_space))


_COMPILED = {
    PATTERNS["r50k"]: _CompiledPattern(PatternFamily.R50K),
    PATTERNS["llama3"]: _CompiledPattern(PatternFamily.CL100K),
    PATTERNS["qwen2"]: _CompiledPattern(PatternFamily.CL100K, max_digits=1),
    PATTERNS["o200k"]: _CompiledPattern(PatternFamily.O200K),
    PATTERNS["tekken"]: _CompiledPattern(PatternFamily.O200K, max_digits=1, contractions=False),
}
_COMPILED_FOR_TIKTOKEN = _COMPILED | {
    PATTERNS["cl100k"]: _CompiledPattern(PatternFamily.CL100K, whole_trailing_space=True)
}


def needs_regex(step: object) -> bool:
    match step:
        case spec.TiktokenSplit():
            return step.regex not in _COMPILED_FOR_TIKTOKEN
        case spec.Split():
            return step.pattern.regex is not None and _compiled_for(step) is None
        case spec.Replace():
            return step.pattern.regex is not None
    return False


def _compiled_for(split: spec.Split) -> _CompiledPattern | None:
    keeps_matches = split.behavior == "Isolated" or (split.behavior == "Removed" and split.invert)
    return _COMPILED.get(split.pattern.regex or "") if keeps_matches else None


def pre_tokenizer_steps(step: spec.PreTokenizer | spec.TiktokenSplit, raw_bytes: bool) -> list[Step]:
    """With `raw_bytes` the model reads bytes, so they need no spelling."""
    match step:
        case spec.ByteLevel():
            steps = [Step(normalize.Prefix(" ", unless=[" "]))] if step.add_prefix_space else []
            steps += [_COMPILED[PATTERNS["r50k"]].step()] if step.use_regex else []
            return steps if raw_bytes else [*steps, Step(normalize.ByteMap(ALPHABET))]
        case spec.TiktokenSplit():
            if compiled := _COMPILED_FOR_TIKTOKEN.get(step.regex):
                return [compiled.step()]
            return [Step(Split(Callback(Regex(step.regex, oniguruma=False).spans), "Removed", invert=True))]
        case spec.Split():
            if compiled := _compiled_for(step):
                return [compiled.step()]
            return [Step(Split(matcher_for(step.pattern), step.behavior, step.invert))]
        case spec.Digits():
            return [Step(Split(Characters(unicode.members("numeric"), runs=not step.individual_digits)))]
        case spec.Punctuation():
            return [Step(Split(Characters(unicode.members("punctuation")), step.behavior))]
        case spec.Whitespace():
            words = Split(Characters(unicode.members("word"), runs=True))
            return [Step(_between_spaces(), partial(segmenters.between_runs, "word")), Step(words)]
        case spec.WhitespaceSplit():
            return [Step(_between_spaces(), partial(segmenters.between_runs, None))]
        case spec.BertPreTokenizer():
            punctuation = Split(Characters(unicode.members("punctuation")))
            return [Step(_between_spaces(), partial(segmenters.between_runs, "punctuation")), Step(punctuation)]
        case spec.Metaspace():
            return _metaspace(step)
        case _:
            assert_never(step)


def _between_spaces() -> Stage:
    return Split(Characters(unicode.members("white"), runs=True), "Removed")


def _metaspace(options: spec.Metaspace) -> list[Step]:
    """The prefix comes first, so that the rest can run on segments."""
    mark, steps = options.replacement, []
    if options.prepend_scheme != "never":
        steps.append(Step(normalize.Prefix(" ", [" ", mark], only_first=options.prepend_scheme == "first")))
    marking = normalize.Replace(Literal(" "), mark)
    if not options.split:
        return [*steps, Step(marking)]
    return [*steps, Step(marking, partial(segmenters.before_marks, mark)), Step(Split(Literal(mark), "MergedWithNext"))]
