"""What a tokenizer costs to hold, and how one text's time and memory grow with its size. Linux only.

uv run python -m loadtests.footprint
"""

import ctypes
import gc
import re
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

from loadtests.corpus import read_documents
from tests.support.engines import real_spec
from tests.support.oracles import oracle
from tokenyard.tokenizer import Tokenizer

NAMES = ("gpt2", "o200k_base", "bert", "t5", "xlmr", "xlmr-sp", "mistral-v1")


def resident_mb(field: str = "VmRSS") -> float:
    return int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0]) / 1024


def settle() -> float:
    """Gives back what is free, for us and the oracles alike, and restarts the peak from here."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")
    return resident_mb()


def load(name: str, ours: bool) -> tuple[float, float]:
    before, start = settle(), time.perf_counter()
    tokenizer = Tokenizer(real_spec(name), cache_mb=0) if ours else oracle(name)
    tokenizer.encode("ready")
    return time.perf_counter() - start, settle() - before


def encode_one(name: str, kind: str, megabytes: int) -> tuple[float, float]:
    tokenizer = Tokenizer(real_spec(name))
    text = ("".join(read_documents("english")) if kind == "English" else "a" * 10**7)[: megabytes * 10**6]
    before, start = settle(), time.perf_counter()
    tokenizer.encode(text)
    return time.perf_counter() - start, resident_mb("VmHWM") - before


def in_new_process(measure: Callable[..., tuple[float, float]], *arguments: Any) -> str:
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        seconds, megabytes = pool.submit(measure, *arguments).result()
    return f"{seconds * 1000:.0f} ms, {megabytes:.0f} MB"


def main() -> None:
    print("| Vocabulary | Load time and memory, cache aside | Its oracle's |\n|---|---|---|")
    for name in NAMES:
        print(f"| {name} | {in_new_process(load, name, True)} | {in_new_process(load, name, False)} |", flush=True)
    cases = [(kind, megabytes) for kind in ("English", "one letter") for megabytes in (1, 10)]
    print(f"\n| Vocabulary | {' | '.join(f'{size} MB, {kind}' for kind, size in cases)} |\n|---|---|---|---|---|")
    for name in ("o200k_base", "bert", "t5", "mistral-v1"):
        print(f"| {name} | {' | '.join(in_new_process(encode_one, name, *case) for case in cases)} |", flush=True)


if __name__ == "__main__":
    main()
