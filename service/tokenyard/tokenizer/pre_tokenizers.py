"""Each pre-tokenizer, as kernel stages."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import assert_never

from tokenyard import spec
from tokenyard.formats.patterns import PATTERNS
from tokenyard.formats.spelling import ALPHABET
from tokenyard.kernel import rewriters
from tokenyard.kernel.cutter import Cutter
from tokenyard.kernel.finders import Callback, Characters, Literal
from tokenyard.kernel.scanners import Scanner, Shape
from tokenyard.kernel.splitters import Split
from tokenyard.kernel.text import Stage
from tokenyard.tokenizer import cuts, unicode
from tokenyard.tokenizer.regexes import Regex, finder_for


@dataclass(frozen=True)
class Step:
    stage: Stage
    cutter: Callable[[], Cutter] | None = None
    """Makes a cutter whose chunks this stage treats just as it would the whole."""


@dataclass(frozen=True)
class _Scanning:
    shape: Shape
    max_digits: int = 3
    contractions: bool = True
    whole_trailing_space: bool = False

    def step(self) -> Step:
        scanner = Scanner(unicode.kinds(), self.shape, self.max_digits, self.contractions, self.whole_trailing_space)
        return Step(Split(scanner), partial(cuts.for_pattern, self.shape, self.whole_trailing_space))


_SCANNED = {
    PATTERNS["r50k"]: _Scanning(Shape.R50K),
    PATTERNS["llama3"]: _Scanning(Shape.CL100K),
    PATTERNS["qwen2"]: _Scanning(Shape.CL100K, max_digits=1),
    PATTERNS["o200k"]: _Scanning(Shape.O200K),
    PATTERNS["tekken"]: _Scanning(Shape.O200K, max_digits=1, contractions=False),
}
_SCANNED_FOR_TIKTOKEN = _SCANNED | {PATTERNS["cl100k"]: _Scanning(Shape.CL100K, whole_trailing_space=True)}


def needs_regex(step: object) -> bool:
    match step:
        case spec.TiktokenSplit():
            return step.regex not in _SCANNED_FOR_TIKTOKEN
        case spec.Split():
            return step.pattern.regex is not None and _scanning_for(step) is None
        case spec.Replace():
            return step.pattern.regex is not None
    return False


def _scanning_for(split: spec.Split) -> _Scanning | None:
    keeps_matches = split.behavior == "Isolated" or (split.behavior == "Removed" and split.invert)
    return _SCANNED.get(split.pattern.regex or "") if keeps_matches else None


def pre_tokenizer_steps(step: spec.PreTokenizer | spec.TiktokenSplit, raw_bytes: bool) -> list[Step]:
    """With `raw_bytes` the model reads bytes, so they need no spelling."""
    match step:
        case spec.ByteLevel():
            steps = [Step(rewriters.Prefix(" ", unless=[" "]))] if step.add_prefix_space else []
            steps += [_SCANNED[PATTERNS["r50k"]].step()] if step.use_regex else []
            return steps if raw_bytes else [*steps, Step(rewriters.ByteMap(ALPHABET))]
        case spec.TiktokenSplit():
            if scanning := _SCANNED_FOR_TIKTOKEN.get(step.regex):
                return [scanning.step()]
            return [Step(Split(Callback(Regex(step.regex, oniguruma=False).spans), "Removed", invert=True))]
        case spec.Split():
            if scanning := _scanning_for(step):
                return [scanning.step()]
            return [Step(Split(finder_for(step.pattern), step.behavior, step.invert))]
        case spec.Digits():
            return [Step(Split(Characters(unicode.members("numeric"), runs=not step.individual_digits)))]
        case spec.Punctuation():
            return [Step(Split(Characters(unicode.members("punctuation")), step.behavior))]
        case spec.Whitespace():
            words = Split(Characters(unicode.members("word"), runs=True))
            return [Step(_between_spaces(), partial(cuts.between_runs, "word")), Step(words)]
        case spec.WhitespaceSplit():
            return [Step(_between_spaces(), partial(cuts.between_runs, None))]
        case spec.BertPreTokenizer():
            punctuation = Split(Characters(unicode.members("punctuation")))
            return [Step(_between_spaces(), partial(cuts.between_runs, "punctuation")), Step(punctuation)]
        case spec.Metaspace():
            return _metaspace(step)
        case _:
            assert_never(step)


def _between_spaces() -> Stage:
    return Split(Characters(unicode.members("white"), runs=True), "Removed")


def _metaspace(options: spec.Metaspace) -> list[Step]:
    """The prefix comes first, so that the rest can run on chunks."""
    mark, steps = options.replacement, []
    if options.prepend_scheme != "never":
        steps.append(Step(rewriters.Prefix(" ", [" ", mark], only_first=options.prepend_scheme == "first")))
    marking = rewriters.Replace(Literal(" "), mark)
    if not options.split:
        return [*steps, Step(marking)]
    return [*steps, Step(marking, partial(cuts.before_marks, mark)), Step(Split(Literal(mark), "MergedWithNext"))]
