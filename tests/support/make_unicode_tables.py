"""Writes tokenizer/unicode.json and tokenizer/patterns/properties.json, asking `tokenizers` about every character.

    uv run --group test python -m tests.support.make_unicode_tables

Its parts follow four versions of Unicode (8.0, 9.0, 16.0 and 17.0), so no single database would agree with it.
"""

import json
import unicodedata
from collections import defaultdict
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import regex
from regex._regex_core import PROPERTIES
from sentencepiece import SentencePieceNormalizer
from sentencepiece.sentencepiece_model_pb2 import NormalizerSpec
from tokenizers import Regex, normalizers, pre_tokenizers

CHARACTERS = [chr(code) for code in range(0x110000) if not 0xD800 <= code < 0xE000]
EVERYTHING = "".join(CHARACTERS)
TARGET = Path(__file__).parents[2] / "service/tokenyard/tokenizer/unicode.json"
BINARY_PROPERTIES = [
    "Alphabetic",
    "ASCII_Hex_Digit",
    "Emoji",
    "Emoji_Component",
    "Emoji_Modifier",
    "Emoji_Modifier_Base",
    "Emoji_Presentation",
    "Extended_Pictographic",
    "Ideographic",
    "Lowercase",
    "Regional_Indicator",
    "Unified_Ideograph",
    "Uppercase",
    "White_Space",
]
# In the order of `GraphemeRole` in kernel/stages/graphemes.pxd. Where two overlap, the later wins.
GRAPHEME_ROLES = {
    "control": r"[\p{GCB=Control}\r\n]",
    "prepend": r"\p{GCB=Prepend}",
    "flag_half": r"\p{GCB=Regional_Indicator}",
    "picture": r"\p{Extended_Pictographic}",
    "consonant": r"\p{InCB=Consonant}",
    **{f"hangul_{part.lower()}": rf"\p{{GCB={part}}}" for part in ("L", "V", "T", "LV", "LVT")},
    "spacing_mark": r"\p{GCB=SpacingMark}",
    "non_joiner": r"\p{GCB=Extend}",
    "extend": r"(?=\p{GCB=Extend})\p{InCB=Extend}",
    "linker": r"(?=\p{GCB=Extend})\p{InCB=Linker}",
    "joiner": r"\p{GCB=ZWJ}",
}


def ranges(characters):
    numbered = enumerate(sorted(map(ord, characters)))
    runs = ([code for _, code in run] for _, run in groupby(numbered, lambda pair: pair[1] - pair[0]))
    return " ".join(f"{run[0]:x}-{run[-1]:x}" if len(run) > 1 else f"{run[0]:x}" for run in runs)


def removed_by(normalizer):
    return {character for character in CHARACTERS if not normalizer.normalize_str(character)}


def matching(pattern):
    return set(EVERYTHING) - set(normalizers.Replace(Regex(pattern), "").normalize_str(EVERYTHING))


def making_words(pre_tokenizer, count):
    return {character for character in CHARACTERS if len(pre_tokenizer.pre_tokenize_str(f"a{character}a")) == count}


def reorders(mark, decompose):
    before, after = f"a\u0345{mark}", f"a{mark}\u0334"
    return decompose.normalize_str(before) != before or decompose.normalize_str(after) != after


def marks_that_do_not_join(candidates):
    """Those that `regex` knows and `tokenizers` does not. It drops a mark that joins a letter which it maps."""
    folding = SentencePieceNormalizer(rule_name="nfkc_cf").serialized_normalizer_spec()
    fold = normalizers.Precompiled(NormalizerSpec.FromString(folding).precompiled_charsmap)
    return {mark for mark in regex.findall(r"\p{M}", "".join(candidates)) if fold.normalize_str(f"A{mark}") != "a"}


def tables():
    nfd, nfkd, lowercase = normalizers.NFD(), normalizers.NFKD(), normalizers.Lowercase()
    sets = {
        "upper": matching(r"[\p{Lu}\p{Lt}]"),
        "lower": matching(r"\p{Ll}"),
        "uncased": matching(r"[\p{Lm}\p{Lo}]"),
        "mark": matching(r"\p{M}"),
        "number": matching(r"\p{N}"),
        "white": matching(r"\s"),
        "unassigned": matching(r"\p{Cn}"),
        "word": making_words(pre_tokenizers.Whitespace(), 1),
        "numeric": making_words(pre_tokenizers.Digits(), 3),
        "punctuation": making_words(pre_tokenizers.Punctuation(), 3),
        "accent": removed_by(normalizers.StripAccents()),
        "bert_control": removed_by(normalizers.BertNormalizer(True, False, False, False)),
        "bert_accent": removed_by(normalizers.BertNormalizer(False, False, True, False)),
        "decomposes": {character for character in CHARACTERS if nfkd.normalize_str(character) != character},
        "reorders": {mark for mark in CHARACTERS if unicodedata.combining(mark) and reorders(mark, nfd)},
    }
    too_new = marks_that_do_not_join(sets["unassigned"])
    for role, pattern in GRAPHEME_ROLES.items():
        sets[f"grapheme_{role}"] = set(regex.findall(pattern, EVERYTHING)) - too_new
    lowered = {character: lowercase.normalize_str(character) for character in CHARACTERS}
    pairs = " ".join(upper + lower for upper, lower in lowered.items() if upper != lower)
    return {name: ranges(characters) for name, characters in sets.items()} | {"lowercase": pairs}


def matching_ranges(pattern):
    return ranges(normalizers.Replace(Regex(f"[^{pattern}]{{1,9999}}"), "").normalize_str(EVERYTHING))


def properties():
    """Each general category, script and common binary property, under all of its names. `regex` lists the names."""
    synonyms = defaultdict(list)
    for family in ("GC", "SCRIPT"):
        for name, number in PROPERTIES[family][1].items():
            synonyms[family, number] += [name.lower()] if name.isalpha() else []
    found = {}
    for names in [*synonyms.values(), *([name.lower().replace("_", "")] for name in [*BINARY_PROPERTIES, "ASCII"])]:
        if known := [name for name in names if name not in ("punct", "digit", "cntrl") and is_property(name)]:
            found[" ".join(known)] = matching_ranges(rf"\p{{{known[0]}}}")
    return found


def is_property(name):
    with suppress(Exception):  # `tokenizers` raises nothing more specific.
        return bool(Regex(rf"\p{{{name}}}"))
    return False


def cases():
    """The groups of letters that differ only in case, and the letters that fold to several."""
    cased = "".join(sorted(matching(r"\p{Changes_When_Casemapped}") | matching(r"\p{Changes_When_Casefolded}")))
    groups = set()
    for letter in cased:
        split = pre_tokenizers.Split(Regex(f"(?i:{letter})"), "removed", invert=True)
        groups.add("".join(found for found, _ in split.pre_tokenize_str(" ".join(cased))))
    folds = (letter + letter.casefold() for letter in cased if len(letter.casefold()) > 1)
    return {"CASES": " ".join(sorted(group for group in groups if len(group) > 1)), "FOLDS": " ".join(folds)}


def write(path, content):
    path.write_text(json.dumps(content, indent=0, ensure_ascii=False) + "\n", "utf-8")


if __name__ == "__main__":
    write(TARGET, tables())
    write(TARGET.parent / "patterns/properties.json", properties() | cases())
