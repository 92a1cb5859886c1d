"""Claude's count, as ctok found it: mark the edges and the case of words, then take the split with the fewest tokens.

Here `‹` starts a word, `›` ends it, `↑` says that it is capitalized and `⇈` that it is all capitals. An end and the
next start stand for the one space between them.

>>> marked = mark("The cats don't, SURELY", min_all_caps=4)
>>> marked
"↑‹the›‹cats›‹don›'t›,›⇈‹surely›"
>>> fewest_tokens(marked, {"↑‹the›", "‹cat", "‹ca", "ts", "s›", "‹don›", "'t›", ",›", "⇈‹", "sure", "ly›"})
['↑‹the›', '‹cat', 's›', '‹don›', "'t›", ',›', '⇈‹', 'sure', 'ly›']

This file has the rules for ASCII text that does not end in a newline. The fast twins, which have them all, are
`kernel/stages/word_marks.pyx` and `kernel/models/fewest_tokens.pyx`.
"""

import re
from collections.abc import Container

RUNS = re.compile(r"(?P<word>[A-Za-z]+)|(?P<unmarked>[0-9]+|\s+)|(?P<punctuation>[^A-Za-z0-9\s]+)")
CONTRACTIONS = {"s", "t", "d", "m", "ll", "re", "ve"}


def mark(text: str, min_all_caps: int | None = None) -> str:
    # The message's frame ends in a word's start, which is as good as a space, and takes the place of a first one.
    text = " " + re.sub(r"\A (?! )", "", text)
    marked, after_quote = "", False
    for run in RUNS.finditer(text, 1):
        before, body, after = text[: run.start()], run[0], text[run.end() :]
        is_quote = body == "'" and after[:1].isalpha()
        if run["word"]:
            case, body = mark_case(body, min_all_caps)
            is_contraction = after_quote and run[0] in CONTRACTIONS  # The apostrophe is its start.
            body = f"{body}›" if is_contraction else f"{case}‹{body}›"
        elif run["punctuation"]:
            start = "‹" if before.endswith(" ") and not is_quote else ""
            end = "›" if re.match(" (?! )", after) else ""
            body = start + body + end
        marked, after_quote = marked + body, is_quote
    if not marked.startswith(("‹", "↑", "⇈", " ")):  # Nothing took up the frame's start.
        marked = (" " if marked.startswith("'") else "‹") + marked
    return re.sub("› (?=[↑⇈]?‹)", "›", marked)


def mark_case(word: str, min_all_caps: int | None) -> tuple[str, str]:
    if min_all_caps and word.isupper() and len(word) >= min_all_caps:
        return "⇈", word.lower()
    if word == word.capitalize():
        return "↑", word.lower()
    return "", word


def fewest_tokens(marked: str, pieces: Container[str]) -> list[str]:
    """The best split of `marked[:end]` is the best split of a shorter start, and one more piece or character."""
    best: list[list[str]] = [[]]
    for end in range(1, len(marked) + 1):
        starts = [start for start in range(end) if marked[start:end] in pieces or start == end - 1]
        best.append(min(([*best[start], marked[start:end]] for start in starts), key=len))
    return best[-1]
