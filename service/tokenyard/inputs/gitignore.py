"""Which entries of a folder git would ignore."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tokenyard.charsets import BOM

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec

# pathspec also matches all that is below a match, so `!src/` would bring back every ignored file in src, which git
# does not. With these marks after both the pattern and the entry's name, only the entry itself can match.
_FILE, _FOLDER, _EITHER = "\0f", "\0d", "\0?"


@dataclass(frozen=True)
class IgnoreRules:
    """The rules that hold in one folder."""

    levels: "tuple[tuple[str, GitIgnoreSpec], ...]" = ()
    """For each file of patterns, nearest first: the way from its folder down to this one, and its patterns."""

    @classmethod
    def above(cls, folder: Path) -> Self:
        """What a folder inherits from its repository. One that is itself ignored, yet was named, inherits nothing."""
        folder = folder.resolve()
        root = next((each for each in (folder, *folder.parents) if (each / ".git").exists()), None)
        if root is None:
            return cls()
        rules, at = cls().with_file(root / ".git/info/exclude"), root
        for name in folder.relative_to(root).parts:
            rules = rules.with_file(at / ".gitignore")
            if rules.ignores(name, is_folder=True):
                return cls()
            rules, at = rules.inside(name), at / name
        return rules

    def with_file(self, path: Path) -> Self:
        if not path.is_file():
            return self
        return type(self)((("", _read_patterns(path)), *self.levels))

    def inside(self, name: str) -> Self:
        return type(self)(tuple((f"{way}{name}/", patterns) for way, patterns in self.levels))

    def ignores(self, name: str, is_folder: bool) -> bool:
        for way, patterns in self.levels:
            verdict = patterns.check_file(way + name + (_FOLDER if is_folder else _FILE)).include
            if verdict is not None:
                return verdict
        return False


def _read_patterns(path: Path) -> "GitIgnoreSpec":
    from pathspec import GitIgnoreSpec

    patterns = GitIgnoreSpec([])
    for line in os.fsdecode(path.read_bytes()).removeprefix(BOM).splitlines():
        pattern = line if line.endswith("\\ ") else line.rstrip(" ")
        stem = pattern.removesuffix("/")
        if stem.removeprefix("!") and not stem.endswith("\\"):
            marked = stem + "/*" * stem.endswith("/**") + (_EITHER if stem == pattern else _FOLDER)
            with suppress(ValueError):  # To git, a malformed pattern matches nothing.
                patterns += GitIgnoreSpec.from_lines([marked])
    return patterns
