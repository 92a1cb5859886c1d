"""Ten minutes of words, model names and paths that never repeat must leave memory flat.

uv run --group bench python -m loadtests.drills.soak
"""

import random
import statistics
import string
import time

from loadtests.drills.support import IMAGE_SET, MIB, conclude, options, resident_mib, temporary_store
from tests.support.server import Server

BYTES_A_SECOND = MIB
PERIODS = 10
SAMPLES_A_SECOND = 4
SETTLING_PERIODS = 2
ALLOWED_GROWTH = 0.03
# In letters. Between them they use the event loop and the helpers.
SIZES = [100] * 12 + [4_000] * 6 + [60_000] * 3 + [400_000]
FILLING_SIZES = [14_000] * 200 + [200_000] * 14  # For each tokenizer's cache in the worker, and in a helper.
ROUTES = [("/count", {}), ("/encode", {}), ("/encode", {"include": ["offsets"]}), ("/chunk", {"max_tokens": 512})]
LATIN = (string.ascii_lowercase * 10)[:256].encode()
CYRILLIC = (bytes(range(0xE0, 0x100)) * 8)[:256]


def new_words(rng: random.Random, letters: int, alphabet: bytes) -> str:
    """Of 12 random letters or more, so that a repeat among all of a run's words is improbable."""
    run = rng.randbytes(letters).translate(alphabet).decode("cp1251")
    length = rng.choice([12, 12, 14, 20, 40])
    return " ".join(run[start : start + length] for start in range(0, letters - length, length))


def fill_caches(server: Server, rng: random.Random) -> None:
    """A cache takes part of its memory only as long words fill it, which at the soak's pace takes minutes."""
    for tokenizer in IMAGE_SET:
        for size in FILLING_SIZES:
            server.answer("/count", text=new_words(rng, size, LATIN), tokenizer=tokenizer)


def send_some(server: Server, rng: random.Random) -> int:
    """Returns the bytes of text sent."""
    route, fields = rng.choice(ROUTES)
    text = new_words(rng, rng.choice(SIZES), rng.choice([LATIN, CYRILLIC]))
    server.answer(route, text=text, tokenizer=rng.choice(IMAGE_SET), **fields)
    name = f"x{rng.getrandbits(64):x}"
    stray = server.post("/count", text="a", model=name) if rng.random() < 0.5 else server.client.get(f"/{name}")
    assert stray.status_code == 404, stray.text
    return len(text.encode())


def main() -> None:
    seconds = options(__doc__, seconds=600).parse_args().seconds
    rng = random.Random(0)
    with temporary_store() as store, Server(store) as server:
        fill_caches(server, rng)
        start, sent, levels = time.monotonic(), 0, []
        for period in range(1, PERIODS + 1):
            samples: list[float] = []
            while (elapsed := time.monotonic() - start) < seconds * period / PERIODS:
                time.sleep(max(0, sent / BYTES_A_SECOND - elapsed))
                sent += send_some(server, rng)
                if len(samples) <= elapsed % (seconds / PERIODS) * SAMPLES_A_SECOND:
                    samples.append(resident_mib(server))
            levels.append(statistics.mean(samples))
            spread = f"{min(samples):.0f} least, {levels[-1]:.0f} mean, {max(samples):.0f} most"
            print(f"{elapsed:4.0f} s {sent / MIB:5.0f} MiB sent; MiB resident: {spread}", flush=True)
        misses, evictions = (server.metric(f"tokenyard_cache_{name}_total") for name in ("misses", "evictions"))
    growth = levels[-1] / levels[SETTLING_PERIODS] - 1
    print(f"{misses:,.0f} cache misses, {evictions:,.0f} evictions; the mean changed by {growth:+.1%} once settled")
    conclude({"the caches overflowed": evictions > misses / 2, "memory is flat": growth < ALLOWED_GROWTH})


if __name__ == "__main__":
    main()
