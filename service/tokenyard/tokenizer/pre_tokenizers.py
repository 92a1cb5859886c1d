"""Each pre-tokenizer, as kernel stages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import takewhile
from typing import assert_never

from tokenyard import spec
from tokenyard.formats.patterns import PATTERNS
from tokenyard.formats.spelling import ALPHABET
from tokenyard.kernel.engine.segmenter import Segmenter
from tokenyard.kernel.stages import normalize
from tokenyard.kernel.stages.matchers import Characters, Literal
from tokenyard.kernel.stages.splitters import Split
from tokenyard.kernel.stages.text import Stage
from tokenyard.tokenizer import segmenters, unicode
from tokenyard.tokenizer.matchers import automaton_for, matcher_for
from tokenyard.tokenizer.patterns.automaton import Automaton, build
from tokenyard.tokenizer.patterns.boundaries import PatternSplit
from tokenyard.tokenizer.patterns.segmenter import derive_segmenter
from tokenyard.tokenizer.patterns.sets import CharSet
from tokenyard.tokenizer.patterns.syntax import Char, Repeat


@dataclass(frozen=True)
class Step:
    stage: Stage
    segmenter: Callable[[], Segmenter] | None = None
    """Makes a segmenter whose segments this stage treats just as it would the whole."""
    pattern: PatternSplit | None = None
    """What the stage does, if a segmenter can be derived from it."""


def segmenter_before(steps: Sequence[Step]) -> Segmenter | None:
    """A segmenter whose segments these steps treat just as they would the whole."""
    if steps[0].segmenter:
        return steps[0].segmenter()
    chain = tuple(step.pattern for step in takewhile(lambda step: step.pattern, steps) if step.pattern)
    return derive_segmenter(chain) if chain else None


def pre_tokenizer_steps(step: spec.PreTokenizer | spec.TiktokenSplit, raw_bytes: bool, is_first: bool) -> list[Step]:
    """With `raw_bytes` the model reads bytes, so they need no spelling."""
    match step:
        case spec.ByteLevel():
            steps = [Step(normalize.Prefix(" ", unless=[" "]))] if step.add_prefix_space else []
            steps += [_split(spec.Split(spec.Pattern(regex=PATTERNS["r50k"])))] if step.use_regex else []
            return steps if raw_bytes else [*steps, Step(normalize.ByteMap(ALPHABET))]
        case spec.TiktokenSplit():
            matches = spec.Split(spec.Pattern(regex=step.regex), "Removed", invert=True)
            return [_split(matches, oniguruma=False, knows_text_end=is_first)]
        case spec.Split():
            return [_split(step)]
        case spec.Digits():
            return [_step(PatternSplit(_characters("numeric", runs=not step.individual_digits)))]
        case spec.Punctuation():
            return [_step(PatternSplit(_characters("punctuation", runs=False), step.behavior))]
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


def _split(split: spec.Split, oniguruma: bool = True, knows_text_end: bool = False) -> Step:
    if automaton := automaton_for(split.pattern, oniguruma):
        return _step(PatternSplit(automaton, split.behavior, split.invert, knows_text_end))
    return Step(Split(matcher_for(split.pattern, oniguruma), split.behavior, split.invert))


def _step(split: PatternSplit) -> Step:
    return Step(split.stage(), pattern=split if split.can_be_analysed else None)


@cache
def _characters(name: str, runs: bool) -> Automaton:
    return build(Repeat(Char(CharSet.from_ranges(unicode.ranges(name))), 1, None if runs else 1))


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
