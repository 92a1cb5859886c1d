"""How fast /chunk's work is, and that four times the text takes four times as long.

Run with `uv run python -m loadtests.chunking`.
"""

import tempfile
import time
from pathlib import Path

from loadtests.corpus import KINDS, read_documents
from tests.support.stores import add_vocabulary
from tokenyard import Store
from tokenyard.operations.chunk import ChunkRequest, chunk
from tokenyard.operations.context import Context
from tokenyard.settings import Settings

TOKENIZERS = ("o200k_base", "bert", "t5", "mistral-v1")
RUNS = {"letter": "a", "space": " ", "newline": "\n", "CJK": "中", "combining mark": "\u0301", "flag": "🇳🇴"}
MEGABYTE = 1_000_000


def seconds(context: Context, tokenizer: str, text: str) -> float:
    request = ChunkRequest(tokenizer=tokenizer, text=text, max_tokens=512, overlap=64)
    started = time.perf_counter()
    chunk(request, context)
    return time.perf_counter() - started


def first_bytes(text: str, size: int) -> str:
    return text[:size].encode()[:size].decode(errors="ignore")


def main() -> None:
    texts = {kind: "\n\n".join(read_documents(kind)) for kind in KINDS}
    texts |= {f"one {name}": unit * MEGABYTE for name, unit in RUNS.items()}
    print("MB/s on 1 MB (its time over that of 0.25 MB; linear is 4)")
    print(" " * 20 + "".join(f"{name:>16}" for name in TOKENIZERS))
    with tempfile.TemporaryDirectory() as folder:
        for name in TOKENIZERS:
            add_vocabulary(Path(folder), name)
        context = Context.open(Store(folder), Settings())
        for kind, text in texts.items():
            cells = []
            for name in TOKENIZERS:
                small, large = (
                    min(seconds(context, name, first_bytes(text, size)) for _ in range(2))
                    for size in (MEGABYTE // 4, MEGABYTE)
                )
                cells.append(f"{1 / large:9.1f} ({large / small:4.1f})")
            print(f"{kind:20}" + "".join(cells))


if __name__ == "__main__":
    main()
