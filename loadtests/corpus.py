"""The benchmark text: about 12 MB each of English, code and 25 other languages, built from Debian packages.

It is built on first use, which needs `apt-get` with its package lists (`apt-get update`) and `dpkg-deb`.
"""

import html
import json
import random
import re
import subprocess
import tempfile
from collections.abc import Iterable
from pathlib import Path

from tests.support.downloads import DOWNLOADS, save

KINDS = ("english", "code", "multilingual")
PACKAGES = ("python3.11-doc", "libpython3.11-stdlib", "libpython3.11-minimal", "debian-handbook")
DOCUMENT_CHARS = 16_000


def corpus_path(kind: str) -> Path:
    """A file of shuffled `{"text": ...}` lines."""
    path = DOWNLOADS / f"{kind}.jsonl"
    if not path.exists():
        _build()
    return path


def read_documents(kind: str) -> list[str]:
    with corpus_path(kind).open("rb") as lines:
        return [json.loads(line)["text"] for line in lines]


def _build() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        subprocess.run(["apt-get", "download", "-qq", *PACKAGES], cwd=root, check=True)
        for package in root.glob("*.deb"):
            subprocess.run(["dpkg-deb", "-x", package, root], check=True)
        handbook = root / "usr/share/doc/debian-handbook/html"
        english = [_paragraphs(page) for page in _read_all(handbook, "en-US/*.html")]
        untranslated = {paragraph for page in english for paragraph in page}
        manuals = _read_all(root, "usr/share/doc/python3.11/html/_sources/**/*.txt")
        _write("english", manuals + ["\n\n".join(page) for page in english])
        _write("code", _read_all(root, "usr/lib/python3.11/**/*.py"))
        pages = (_paragraphs(page) for page in _read_all(handbook, "*/*.html"))
        _write("multilingual", ("\n\n".join(text for text in page if text not in untranslated) for page in pages))


def _read_all(folder: Path, pattern: str) -> list[str]:
    return [path.read_text("utf-8", "ignore") for path in sorted(folder.glob(pattern)) if path.is_file()]


def _paragraphs(page: str) -> list[str]:
    found = re.findall(r'<div class="para">(.*?)</div>', page, flags=re.DOTALL)
    return [" ".join(html.unescape(re.sub(r"<[^>]+>", "", markup)).split()) for markup in found]


def _write(kind: str, texts: Iterable[str]) -> None:
    documents = [text[at : at + DOCUMENT_CHARS] for text in texts for at in range(0, len(text), DOCUMENT_CHARS)]
    random.Random(1).shuffle(documents)
    lines = (json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in documents if len(text) > 200)
    save(DOWNLOADS / f"{kind}.jsonl", "".join(lines).encode())
