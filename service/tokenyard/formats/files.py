"""Which of a model's files make its tokenizer."""

from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from tokenyard.errors import ArtifactError
from tokenyard.formats.sidecars import SIDECARS

# The first that a folder has is its tokenizer.
_MAIN_FILES = (
    "tokenizer.json",
    "tokenizer.model",
    "spiece.model",
    "*.model",
    "*.tiktoken",
    "*vocab.json",
    "encoder.json",
    "*vocab.txt",
)
_MERGES_OF = {"vocab.json": "merges.txt", "encoder.json": "vocab.bpe"}


def is_merges(name: str) -> bool:
    return name.endswith(tuple(_MERGES_OF.values()))


def _partner(name: str) -> str | None:
    """The other half of a vocabulary that comes as two files."""
    for pair in _MERGES_OF.items():
        for ending, other in (pair, pair[::-1]):
            if name.endswith(ending):
                return name.removesuffix(ending) + other
    return None


def choose_files(names: Iterable[str]) -> list[str]:
    top_level = sorted(name for name in names if "/" not in name and not name.startswith("."))
    for pattern in _MAIN_FILES:
        found = [name for name in top_level if fnmatchcase(name, pattern)]
        if len(found) > 1:
            raise ArtifactError(f"There are several tokenizers here: {', '.join(found)}. Add one by its own path.")
        if found:
            return found + [name for name in top_level if name in SIDECARS or name == _partner(found[0])]
    raise ArtifactError(
        "There is no tokenizer here. Give a folder with tokenizer.json, a .model or .tiktoken file, "
        "vocab.json and merges.txt, or vocab.txt."
    )


def collect_files(path: Path) -> dict[str, bytes]:
    try:
        if path.is_dir():
            paths = [path / name for name in choose_files(file.name for file in path.iterdir() if file.is_file())]
        else:
            partner = _partner(path.name)
            paths = [path, path.with_name(partner)] if partner and path.with_name(partner).is_file() else [path]
        return {file.name: file.read_bytes() for file in paths}
    except OSError as error:
        raise ArtifactError(f"Cannot read {error.filename or path}: {error.strerror}. Check the path.") from None
    except ArtifactError as error:
        raise ArtifactError(f"{path}: {error}") from None
