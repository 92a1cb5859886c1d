"""Each normalizer, as kernel stages."""

import unicodedata
from functools import cache
from typing import Literal, assert_never

from tokenyard import spec
from tokenyard.kernel import charsmap, rewriters
from tokenyard.kernel.normal_forms import NormalForm
from tokenyard.kernel.text import Stage
from tokenyard.tokenizer import unicode
from tokenyard.tokenizer.regexes import finder_for

Rule = tuple[int, int, str | None]


def normalizer_stages(step: spec.Normalizer | spec.SentencePieceNormalizer, origins_matter: bool) -> list[Stage]:
    """With `origins_matter`, ids depend on which bytes come from the text's start, so that follows `tokenizers`."""
    match step:
        case spec.NFC() | spec.NFD() | spec.NFKC() | spec.NFKD():
            return [_normal_form(type(step).__name__)]
        case spec.Lowercase():
            return [rewriters.CharMap(_lowercase())]
        case spec.StripAccents():
            return [rewriters.CharMap(_becoming("", unicode.ranges("accent")))]
        case spec.Strip():
            return [rewriters.Strip(unicode.members("white"), step.strip_left, step.strip_right)]
        case spec.Replace():
            return [rewriters.Replace(finder_for(step.pattern), step.content, origins_matter)]
        case spec.Prepend():
            return [rewriters.Prefix(step.prepend)]
        case spec.BertNormalizer():
            return list(_bert(step))
        case spec.Precompiled():
            return [charsmap.ByGrapheme(step.precompiled_charsmap, unicode.grapheme_roles(), origins_matter)]
        case spec.SentencePieceNormalizer():
            squeezes = step.remove_extra_whitespaces
            return [charsmap.SentencePiece(step.charsmap, step.protected, step.add_dummy_prefix, squeezes)]
        case _:
            assert_never(step)


def _becoming(replacement: str | None, ranges: list[unicode.Range]) -> list[Rule]:
    return [(first, last, replacement) for first, last in ranges]


def _lowercase() -> list[Rule]:
    return [(ord(upper), ord(upper), lower) for upper, lower in unicode.lowercase().items()]


@cache
def _bert(options: spec.BertNormalizer) -> tuple[Stage, ...]:
    strips_accents = options.lowercase if options.strip_accents is None else options.strip_accents
    before: list[Rule] = []
    if options.clean_text:
        before += _becoming(" ", unicode.ranges_of(set(unicode.characters("white")) - {" "}))
        before += _becoming("", unicode.ranges("bert_control"))
    if options.handle_chinese_chars:
        before += _becoming(None, unicode.BERT_IDEOGRAPHS)
    after = _lowercase() if options.lowercase else []
    if not strips_accents:
        return (rewriters.CharMap(before + after),)
    after += _becoming("", unicode.ranges("bert_accent"))
    return rewriters.CharMap(before), _normal_form("NFD"), rewriters.CharMap(after)


@cache
def _normal_form(form: Literal["NFC", "NFD", "NFKC", "NFKD"]) -> NormalForm:
    """Python's data, for just the characters that `tokenizers` knows. Unicode never changes it for a character."""
    known = list(unicode.characters("decomposes"))
    decomposed = ((whole, unicodedata.normalize("NFKD" if "K" in form else "NFD", whole)) for whole in known)
    decompositions = {whole: parts for whole, parts in decomposed if parts != whole}
    orders = {mark: unicodedata.combining(mark) for mark in unicode.characters("reorders")}
    compositions = {}
    if form.endswith("C"):
        compositions = {_halves(whole): whole for whole in decompositions if unicodedata.is_normalized(form, whole)}
    changed = decompositions.keys() - compositions.values()
    return NormalForm(decompositions, orders, compositions, [*changed, *orders, *(pair[1] for pair in compositions)])


def _halves(whole: str) -> str:
    """The two characters that compose into this one."""
    if len(codes := unicodedata.decomposition(whole).split()) == 2:
        return "".join(chr(int(code, 16)) for code in codes)
    letters = unicodedata.normalize("NFD", whole)  # A Hangul syllable.
    return unicodedata.normalize("NFC", letters[:-1]) + letters[-1]
