"""Each normalizer, as kernel stages."""

import unicodedata
from collections.abc import Iterable
from functools import cache
from typing import Literal, assert_never

from tokenyard import spec
from tokenyard.kernel.stages import charsmap, normalize
from tokenyard.kernel.stages.normal_forms import NormalForm, normal_form
from tokenyard.kernel.stages.text import Stage
from tokenyard.tokenizer import unicode
from tokenyard.tokenizer.matchers import matcher_for

Replacement = tuple[int, int, str | None]
Form = Literal["NFC", "NFD", "NFKC", "NFKD"]


def normalizer_stages(step: spec.Normalizer | spec.SentencePieceNormalizer, origins_matter: bool) -> list[Stage]:
    """With `origins_matter`, ids depend on which bytes come from the text's start, so that follows `tokenizers`."""
    match step:
        case spec.NFC() | spec.NFD() | spec.NFKC() | spec.NFKD():
            return [_normal_form(type(step).__name__)]
        case spec.Lowercase():
            return [normalize.char_map(_lowercase())]
        case spec.StripAccents():
            return [normalize.char_map(_becoming("", unicode.ranges("accent")))]
        case spec.Strip():
            return [normalize.Strip(unicode.members("white"), step.strip_left, step.strip_right)]
        case spec.Replace():
            return [normalize.Replace(matcher_for(step.pattern), step.content, origins_matter)]
        case spec.Prepend():
            return [normalize.Prefix(step.prepend)]
        case spec.BertNormalizer():
            return list(_bert(step))
        case spec.Precompiled():
            return [charsmap.ByGrapheme(step.precompiled_charsmap, unicode.grapheme_roles(), origins_matter)]
        case spec.SentencePieceNormalizer():
            collapses_spaces = step.remove_extra_whitespaces
            return [charsmap.SentencePiece(step.charsmap, step.protected, step.add_dummy_prefix, collapses_spaces)]
        case _:
            assert_never(step)


def _becoming(replacement: str | None, ranges: list[unicode.Range]) -> list[Replacement]:
    return [(first, last, replacement) for first, last in ranges]


def _lowercase() -> list[Replacement]:
    return [(ord(upper), ord(upper), lower) for upper, lower in unicode.lowercase().items()]


@cache
def _bert(options: spec.BertNormalizer) -> tuple[Stage, ...]:
    strips_accents = options.lowercase if options.strip_accents is None else options.strip_accents
    before: list[Replacement] = []
    if options.clean_text:
        before += _becoming(" ", unicode.ranges_of(set(unicode.characters("white")) - {" "}))
        before += _becoming("", unicode.ranges("bert_control"))
    if options.handle_chinese_chars:
        before += _becoming(None, unicode.BERT_IDEOGRAPHS)
    after = _lowercase() if options.lowercase else []
    if not strips_accents:
        return (normalize.char_map(before + after),)
    after += _becoming("", unicode.ranges("bert_accent"))
    return normalize.char_map(before), _normal_form("NFD"), normalize.char_map(after)


@cache
def _normal_form(form: Form) -> NormalForm:
    """Python's data, for just the characters that `tokenizers` knows. Unicode never changes it for a character."""
    return normal_form_of(form, unicode.characters("decomposes"), unicode.characters("reorders"))


def normal_form_of(form: Form, known: Iterable[str], marks: Iterable[str]) -> NormalForm:
    """A stage that decomposes only the `known` characters, and reorders only these `marks`."""
    decomposed = ((whole, unicodedata.normalize("NFKD" if "K" in form else "NFD", whole)) for whole in known)
    decompositions = {whole: parts for whole, parts in decomposed if parts != whole}
    orders = {mark: unicodedata.combining(mark) for mark in marks}
    compositions = {}
    if form.endswith("C"):
        compositions = {_halves(whole): whole for whole in decompositions if unicodedata.is_normalized(form, whole)}
    changed = decompositions.keys() - compositions.values()
    return normal_form(decompositions, orders, compositions, [*changed, *orders, *(pair[1] for pair in compositions)])


def _halves(whole: str) -> str:
    """The two characters that compose into this one."""
    if len(codes := unicodedata.decomposition(whole).split()) == 2:
        return "".join(chr(int(code, 16)) for code in codes)
    letters = unicodedata.normalize("NFD", whole)  # A Hangul syllable.
    return unicodedata.normalize("NFC", letters[:-1]) + letters[-1]
