"""A pattern's matcher: an automaton if it can be, or else the `regex` module."""

from functools import lru_cache

from tokenyard import spec
from tokenyard.kernel.stages.automaton import AutomatonMatcher
from tokenyard.kernel.stages.matchers import Callback, Literal, Matcher
from tokenyard.tokenizer.patterns.automaton import Automaton, build
from tokenyard.tokenizer.patterns.parser import parse
from tokenyard.tokenizer.patterns.syntax import NotCompilableError, literal
from tokenyard.tokenizer.regexes import Regex


@lru_cache(32)
def automaton_for(pattern: spec.Pattern, oniguruma: bool = True) -> Automaton | None:
    try:
        return build(literal(pattern.string) if pattern.string else parse(pattern.regex or "", oniguruma))
    except (NotCompilableError, RecursionError):
        return None


def matcher_for(pattern: spec.Pattern, oniguruma: bool = True) -> Matcher:
    if pattern.string:
        return Literal(pattern.string)
    if automaton := automaton_for(pattern, oniguruma):
        return AutomatonMatcher(automaton)
    return Callback(Regex(pattern.regex or "", oniguruma=oniguruma).spans)


def needs_regex(step: object) -> bool:
    match step:
        case spec.TiktokenSplit():
            return automaton_for(spec.Pattern(regex=step.regex), False) is None
        case spec.Split() | spec.Replace():
            return not step.pattern.string and automaton_for(step.pattern, True) is None
    return False
