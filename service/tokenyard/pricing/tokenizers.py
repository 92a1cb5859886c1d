"""Which tokenizer each model uses."""

import re

# The first pattern that matches the start of `<family>-<snapshot>`, up to a hyphen or the end, gives the tokenizer.
_PUBLISHED = {
    r"gpt-oss": "o200k_harmony",
    # OpenAI's are those that tiktoken names.
    r"gpt-(4o|4\.1|4\.5|5(\.\d+)?)|chatgpt-4o|o1|o3|o4-mini": "o200k_base",
    r"gpt-(4|3\.5)|(davinci|babbage)-002|text-embedding-(3|ada)": "cl100k_base",
    r"text-davinci-00[23]": "p50k_base",
    r"(ada|babbage|curie|davinci)$": "r50k_base",
    r"claude-(3|[a-z]+-4(?!-[7-9](-|$)))": "claude-3",
    r"claude-[a-z]+-(4-[78]|5(?!-\d(-|$)))": "claude-4.7",
    r"gemini-(2\.[05]|3(\.[1-6])?)": "gemma3",
}
# Models that no publisher names, with the tokenizer of their nearest relative.
_GUESSED = {
    r"gpt-.*|o\d|codex|computer-use|chat-latest|daybreak": "o200k_base",
    r"claude-(v?[12](\.\d)?|instant)": "claude-3",
    r"claude": "claude-4.7",
    r"gemini": "gemma3",
}
_RULES = [
    (re.compile(rf"(?:{pattern})(?:-|$)"), tokenizer, table is _GUESSED)
    for table in (_PUBLISHED, _GUESSED)
    for pattern, tokenizer in table.items()
]


def tokenizer_of(dated_name: str) -> tuple[str | None, bool]:
    """The tokenizer's name, and whether that is a guess."""
    return next(((name, guessed) for pattern, name, guessed in _RULES if pattern.match(dated_name)), (None, False))
