"""What each name in `tokenizer.ggml.pre` means to llama.cpp: a chain of split patterns, and how its BPE behaves.

The patterns say what llama.cpp does, which is not always what the model's own `tokenizer.json` does. Its regular
expressions know no case outside ASCII, and a range of characters never matches white space outside ASCII.
"""

from dataclasses import dataclass

from tokenyard.errors import UnsupportedError
from tokenyard.formats.patterns import PATTERNS


@dataclass(frozen=True)
class PreTokenizer:
    patterns: tuple[str, ...]
    ignore_merges: bool = False
    adds_bos: bool = False  # Unless the file says otherwise.
    always_adds_bos: bool = False
    adds_sep: bool = False  # Between the texts of a pair, unless the file says otherwise.
    byte_level: bool = True


NEWLINE_RUNS = r"[^\n]+|\n+"
_GPT2 = PATTERNS["r50k"]
_CONTRACTION = r"(?:'[sS]|'[tT]|'[rR][eE]|'[vV][eE]|'[mM]|'[lL][lL]|'[dD])"
_OPENER = r"[^\r\n\p{L}\p{N}]?"
_WORD = rf"{_OPENER}\p{{L}}+"
_SYMBOLS = r" ?[^\s\p{L}\p{N}]+"
_SYMBOLS_AND_BREAKS = rf"{_SYMBOLS}[\r\n]*"
_SPACES = r"\s+(?!\S)|\s+"
_WHITE = rf"\s*[\r\n]+|{_SPACES}"
_DIGIT, _UP_TO_THREE_DIGITS, _DIGITS = r"\p{N}", r"\p{N}{1,3}", r"\p{N}+"
# llama.cpp leaves what comes before a number attached to its first group.
_THOUSANDS = r"\P{N}*+\p{N}{1,3}(?=(?:\p{N}{3})*(?!\p{N}))|\P{N}+"

_HAN = r"\x{3400}-\x{4dbf}\x{4e00}-\x{9fff}\x{f900}-\x{faff}\x{20000}-\x{2a6df}\x{2a700}-\x{2ebef}\x{2f800}-\x{2fa1f}"
_HAN_AND_KANA = r"[\x{4e00}-\x{9fa5}\x{3040}-\x{30ff}]+"
_MOST_OF_ASIA = (
    r"[\x{800}-\x{167f}\x{1681}-\x{1fff}\x{200b}-\x{2027}\x{202a}-\x{202e}\x{2030}-\x{205e}\x{2060}-\x{2fff}"
    r"\x{3001}-\x{9fa5}\x{ac00}-\x{d7ff}]+"
)
_AFMOE_SCRIPTS = (
    r"[\x{e40}-\x{eff}\x{1000}-\x{109f}\x{1100}-\x{11ff}\x{1780}-\x{17ff}\x{2f00}-\x{2fdf}\x{3040}-\x{30ff}"
    r"\x{3400}-\x{4dbf}\x{4e00}-\x{d7ff}\x{e000}-\x{faff}\x{ff65}-\x{ff9f}]+"
)
_YOUTU_SCRIPTS = (
    r"[\x{ac00}-\x{d7a3}\x{3131}-\x{318e}]+|[\x{ff01}\x{2026}\x{201c}\x{201d}\x{2018}\x{2019}\x{2014}\x{ff1a}\x{ff1b}"
    r"\x{ff0c}\x{3001}-\x{303f}\x{fe30}-\x{fe4f}]+|[\x{3105}-\x{312f}]+|" + _HAN_AND_KANA
)
_CASED_LETTERS = (
    r"A-Za-z\x{b5}\x{c0}-\x{d6}\x{d8}-\x{f6}\x{f8}-\x{1ba}\x{1bc}-\x{1bf}\x{1c4}-\x{293}\x{295}-\x{2af}"
    r"\x{370}-\x{373}\x{376}\x{377}\x{37b}-\x{37d}\x{37f}\x{386}\x{388}-\x{38a}\x{38c}\x{38e}-\x{3a1}"
    r"\x{3a3}-\x{3f5}\x{3f7}-\x{481}\x{48a}-\x{52f}\x{531}-\x{556}\x{10a0}-\x{10c5}\x{13a0}-\x{13f5}\x{13f8}-\x{13fd}"
    r"\x{1c90}-\x{1cba}\x{1cbd}-\x{1cbf}\x{1d00}-\x{1d2b}\x{1d6b}-\x{1d77}\x{1d79}-\x{1d9a}\x{1e00}-\x{1f15}"
    r"\x{1f18}-\x{1f1d}\x{1f20}-\x{1f45}\x{1f48}-\x{1f4d}\x{1f50}-\x{1f57}\x{1f59}\x{1f5b}\x{1f5d}\x{1f5f}-\x{1f7d}"
    r"\x{1f80}-\x{1fb4}\x{1fb6}-\x{1fbc}\x{1fbe}\x{1fc2}-\x{1fc4}\x{1fc6}-\x{1fcc}\x{1fd0}-\x{1fd3}\x{1fd6}-\x{1fdb}"
    r"\x{1fe0}-\x{1fec}\x{1ff2}-\x{1ff4}\x{1ff6}-\x{1ffc}\x{2102}\x{2107}\x{210a}-\x{2113}\x{2115}\x{2119}-\x{211d}"
    r"\x{2124}\x{2126}\x{2128}\x{212a}-\x{212d}\x{212f}-\x{2134}\x{2139}\x{213c}-\x{213f}\x{2145}-\x{2149}\x{214e}"
    r"\x{2183}\x{2184}\x{2c00}-\x{2c7b}\x{2c7e}-\x{2ce4}\x{2ceb}-\x{2cee}\x{2cf2}\x{2cf3}\x{a640}-\x{a66d}"
    r"\x{a680}-\x{a69b}\x{a722}-\x{a76f}\x{a771}-\x{a787}\x{a78b}-\x{a78e}\x{ab70}-\x{abbf}\x{fb00}-\x{fb06}"
    r"\x{fb13}-\x{fb17}\x{ff21}-\x{ff3a}\x{ff41}-\x{ff5a}\x{10400}-\x{1044f}\x{104b0}-\x{104d3}\x{104d8}-\x{104fb}"
    r"\x{10c80}-\x{10cb2}\x{10cc0}-\x{10cf2}\x{118a0}-\x{118df}\x{1e900}-\x{1e943}"
)
_BLOOM = r" ?[^(\s|.,!?\x{2026}\x{3002}\x{ff0c}\x{3001}\x{964}\x{6d4}\x{60c})]+"
_DEEPSEEK_WORDS = r"[!-/:-@\[-`{-~][A-Za-z]+|[^\r\n\p{L}\p{P}\p{S}]?[\p{L}\p{M}]+| ?[\p{P}\p{S}]+"
_DEEPSEEK_V3 = rf"{_DEEPSEEK_WORDS}[\r\n]*|{_WHITE}"
_DEEPSEEK_PUNCTUATION = r"\s?[!-/:-~\x{ff01}-\x{ff0f}\x{ff1a}-\x{ff5e}\x{2018}-\x{201f}\x{3001}\x{3002}]+"
_HALVING_SPACES = "|".join(rf"\s{{{1 << power}}}(?!\S)" for power in range(9, 1, -1))


def _like_llama3(digits: str, word: str = _WORD, symbols: str = _SYMBOLS_AND_BREAKS, white: str = _WHITE) -> str:
    return f"{_CONTRACTION}|{word}|{digits}|{symbols}|{white}"


def _like_o200k(words: str, digits: str) -> str:
    return rf"{words}|{digits}|{_SYMBOLS}[\r\n/]*|{_WHITE}"


def _cased_words(ending: str, *, marks: bool = False) -> str:
    """Capitals and then small letters, where every letter outside ASCII is both."""
    others = r"\p{N}\p{P}\p{S}\p{Z}\p{C}" if marks else r"\P{L}"
    head, tail = f"[^{others}a-z]", f"[^{others}A-Z]"
    return f"{_OPENER}{head}*{tail}+{ending}|{_OPENER}{head}+{tail}*{ending}"


_LLAMA3, _QWEN2 = _like_llama3(_UP_TO_THREE_DIGITS), _like_llama3(_DIGIT)
_UNCASED_WORDS = rf"{_OPENER}[\p{{L}}\p{{M}}]+{_CONTRACTION}?"


def _chain(*patterns: str, **options: bool) -> PreTokenizer:
    return PreTokenizer(patterns, **options)


_BY_NAMES = {
    "default": _chain(r"[\p{P}$+<=>^~|]+", _GPT2, _DIGITS, "[0-9]{3}"),
    "falcon": _chain(r"[\p{P}$+<=>^~|`]+", _GPT2, "[0-9]{3}"),
    "gpt-2 phi-2 mpt olmo jais trillion granite-docling gigachat a.x-4.0 mellum modern-bert exaone4": _chain(_GPT2),
    "jina-es jina-de jina-v2-es jina-v2-de": _chain(_GPT2),
    "roberta-bpe jina-v1-en jina-v2-code": _chain(_GPT2, adds_sep=True),
    "starcoder refact command-r smollm codeshell exaone minerva-7b mellum2": _chain(_DIGIT, _GPT2),
    "chameleon": _chain(
        "<sentinel:[0-9]+>",
        "IMGIMG[A-I]{1,4}Z",
        r"[\t\n]|    |  ",
        _DIGIT,
        r"[\p{P}!-/:-@\[-`{-~]",
        _GPT2,
        adds_bos=True,
    ),
    "llama3 llama-v3 llama-bpe falcon3 falcon-h1 pixtral midm-2.0 lfm2 jina-v5-nano": _chain(
        _LLAMA3, ignore_merges=True, adds_bos=True
    ),
    "dbrx smaug-bpe chatglm-bpe": _chain(_LLAMA3),
    "glm4 glm5": _chain(_LLAMA3, ignore_merges=True),
    "jais-2": _chain(_like_llama3(_UP_TO_THREE_DIGITS, white=rf"\s*[\r\n]+|{_HALVING_SPACES}|\s{{1,2}}(?!\S)|\s")),
    "minicpm5": _chain(_UP_TO_THREE_DIGITS, _like_llama3(_DIGITS), ignore_merges=True),
    "qwen2 deepseek-r1-qwen kormo f2llmv2 megrez stablelm2 hunyuan solar-open grok-2": _chain(_QWEN2),
    "bailingmoe bailingmoe2 llada-moe": _chain(_QWEN2),
    "qwen35": _chain(_like_llama3(_DIGIT, rf"{_OPENER}[\p{{L}}\p{{M}}]+", r" ?[^\s\p{L}\p{M}\p{N}]+[\r\n]*")),
    "seed-coder": _chain(_like_llama3(_DIGIT, symbols=_SYMBOLS)),
    "ufakzeka": _chain(f"{_WORD}|{_DIGIT}|{_SYMBOLS_AND_BREAKS}|{_WHITE}"),
    "laguna": _chain(NEWLINE_RUNS, _QWEN2),
    "exaone-moe": _chain(
        _like_llama3(_DIGIT, _OPENER + r"\p{L}(?:[\p{L}\p{M}]| \p{L})*", rf"{_SYMBOLS}[\r\n/]?"),
    ),
    "kimi-k2": _chain(
        rf"[{_HAN}]+|{_OPENER}[^\P{{L}}{_HAN}]+{_CONTRACTION}?|{_UP_TO_THREE_DIGITS}|{_SYMBOLS_AND_BREAKS}|{_WHITE}"
    ),
    "tekken": _chain(_like_o200k(_cased_words(""), _DIGIT), ignore_merges=True, adds_bos=True),
    "gpt-4o llama4 kanana2 talkie minimax-m2": _chain(
        _like_o200k(_cased_words(f"{_CONTRACTION}?"), _UP_TO_THREE_DIGITS)
    ),
    "granite-embed-multi-97m": _chain(
        _like_o200k(_cased_words(f"{_CONTRACTION}?", marks=True), _UP_TO_THREE_DIGITS), ignore_merges=True
    ),
    "tiny_aya cohere2moe": _chain(_THOUSANDS, _like_o200k(_UNCASED_WORDS, _UP_TO_THREE_DIGITS)),
    "youtu": _chain(_YOUTU_SCRIPTS, _like_o200k(_UNCASED_WORDS, _DIGIT), ignore_merges=True),
    "deepseek-llm": _chain(
        r"[\r\n]", rf"\s?[{_CASED_LETTERS}]+", _DEEPSEEK_PUNCTUATION, r"\s+\z", _MOST_OF_ASIA, _DIGITS
    ),
    "deepseek-coder": _chain(r"[\r\n]", r"\s?\p{L}+", r"\s?\p{P}+", _MOST_OF_ASIA, _DIGIT),
    "deepseek-v3 hunyuan-dense joyai-llm hy_v4": _chain(_UP_TO_THREE_DIGITS, _HAN_AND_KANA, _DEEPSEEK_V3),
    "spark2_5": _chain(_UP_TO_THREE_DIGITS, _HAN_AND_KANA, rf"{_DEEPSEEK_WORDS}|[\r\n]|{_SPACES}", _DIGIT),
    "afmoe": _chain(_THOUSANDS, _AFMOE_SCRIPTS, _DEEPSEEK_V3),
    "bloom poro-chat gpt3-finnish": _chain(_BLOOM),
    "viking": _chain(_BLOOM, _DIGIT),
    "superbpe": _chain(_DIGITS, "(?=(?:[0-9]{3})+(?![0-9]))"),
    "gemma4 granite-embed-multi-311m": _chain(byte_level=False, always_adds_bos=True),
    "sarvam-moe": _chain(byte_level=False),
}
PRE_TOKENIZERS = {name: pre_tokenizer for names, pre_tokenizer in _BY_NAMES.items() for name in names.split()}


def find_pre_tokenizer(name: str) -> PreTokenizer:
    if name not in PRE_TOKENIZERS:
        raise UnsupportedError(
            f"its pre-tokenizer {name[:100]!r} is not one that Tokenyard knows, and a guess could give wrong ids. "
            "Add the model's tokenizer.json instead."
        )
    return PRE_TOKENIZERS[name]
