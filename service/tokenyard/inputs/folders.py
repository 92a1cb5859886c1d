"""From the paths that a user names to the files that they hold."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tokenyard.inputs.file import STANDARD_INPUT, InputFile, naming
from tokenyard.inputs.gitignore import IgnoreRules


@dataclass
class Listing:
    files: list[InputFile] = field(default_factory=list)
    left_out: int = 0
    """How many files and folders were hidden, ignored, or neither a file nor a folder."""

    @property
    def size(self) -> int | None:
        """In bytes, or None if one of the files is a pipe."""
        sizes = [file.size for file in self.files]
        return None if None in sizes else sum(filter(None, sizes))


def list_files(paths: Iterable[Path], charset: str | None = None, *, gitignore: bool = False) -> Listing:
    """A folder gives its files at any depth, but for hidden ones, in an order that is the same on every machine."""
    listing = Listing()
    for path in paths:
        with naming(path):
            if path == STANDARD_INPUT or not path.is_dir():
                listing.files.append(InputFile(path, charset))
                continue
            for found in _walk(path, IgnoreRules.above(path) if gitignore else None):
                if found is None:
                    listing.left_out += 1
                else:
                    listing.files.append(InputFile(found, charset, named=False))
    return listing


def _walk(folder: Path, rules: IgnoreRules | None) -> Iterator[Path | None]:
    """Each file, and None for each entry that is left out. Links to folders are, since they can form a loop."""
    rules = rules and rules.with_file(folder / ".gitignore")
    for entry in sorted(os.scandir(folder), key=lambda entry: entry.name):
        is_folder = entry.is_dir(follow_symlinks=False)
        if entry.name.startswith(".") or (rules and rules.ignores(entry.name, is_folder)):
            yield None
        elif is_folder:
            yield from _walk(folder / entry.name, rules and rules.inside(entry.name))
        else:
            path = folder / entry.name
            yield path if path.is_file() else None
