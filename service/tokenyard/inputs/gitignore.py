"""Which entries of a folder git would ignore."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self

from tokenyard.charsets import BOM

if TYPE_CHECKING:
    from pathspec import GitIgnoreSpec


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
        from pathspec import GitIgnoreSpec

        patterns = GitIgnoreSpec([])
        for line in os.fsdecode(path.read_bytes()).removeprefix(BOM).splitlines():
            with suppress(ValueError):  # To git, a malformed pattern matches nothing.
                patterns += GitIgnoreSpec.from_lines([line])
        return type(self)((("", patterns), *self.levels))

    def inside(self, name: str) -> Self:
        return type(self)(tuple((f"{way}{name}/", patterns) for way, patterns in self.levels))

    def ignores(self, name: str, is_folder: bool) -> bool:
        for way, patterns in self.levels:
            verdict = patterns.check_file(way + name + "/" * is_folder).include
            if verdict is not None:
                return verdict
        return False
