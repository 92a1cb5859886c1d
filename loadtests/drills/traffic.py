"""A mix of requests whose right answers are known, and a client light enough to overload a server with them."""

import asyncio
import json
import random
import re
from collections import Counter
from typing import NamedTuple

import httpx

from loadtests.workload import cut_samples

TOKENIZER = "o200k_base"
# The route, the text's least and greatest length, and how many such requests a round of the mix has.
LARGE = [("/encode", 30_000, 100_000, 170), ("/encode", 500_000, 1_500_000, 28), ("/count", 4_000_000, 6_000_000, 2)]


class Question(NamedTuple):
    request: bytes
    answer: bytes


def questions(small: int = 800) -> list[Question]:
    """That many small requests, and 200 large ones."""
    mix = [("/count", 50, 400, small * 5 // 8), ("/encode", 1_000, 8_000, small * 3 // 8), *LARGE]
    made = []
    for route, shortest, longest, count in mix:
        for text, ids in cut_samples(TOKENIZER, shortest, longest, count):
            body = json.dumps({"tokenizer": TOKENIZER, "text": text}, ensure_ascii=False).encode()
            head = f"POST {route} HTTP/1.1\r\nhost: localhost\r\ncontent-length: {len(body)}\r\n\r\n"
            rest = {"ids": ids} if route == "/encode" else {"exact": True}
            answer = json.dumps({"tokenizer": f"{TOKENIZER}@1", "count": len(ids), **rest}, separators=(",", ":"))
            made.append(Question(head.encode() + body, answer.encode()))
    random.Random(0).shuffle(made)
    return made


class Client:
    """Tallies each request as "right", "503" or what went wrong. It never retries."""

    def __init__(self, url: str, asked: list[Question]) -> None:
        self.outcomes: Counter[str] = Counter()
        self._url = httpx.URL(url)
        self._questions = asked
        self._sent = 0
        self._idle: list[tuple[asyncio.StreamReader, asyncio.StreamWriter]] = []

    async def keep_busy(self, callers: int, seconds: float) -> None:
        """Each caller waits for its answer, so the server sets the pace."""
        clock = asyncio.get_running_loop().time
        end = clock() + seconds

        async def call() -> None:
            while clock() < end:
                await self._ask()

        await asyncio.gather(*(call() for _ in range(callers)))
        self._hang_up()

    async def offer(self, rate: float, seconds: float) -> None:
        """Sends `rate` requests a second, however slowly they are answered."""
        clock = asyncio.get_running_loop().time
        start, started = clock(), 0
        async with asyncio.TaskGroup() as requests:
            while (elapsed := clock() - start) < seconds:
                while started < rate * elapsed:
                    requests.create_task(self._ask())
                    started += 1
                await asyncio.sleep(0.002)
        self._hang_up()

    async def _ask(self) -> None:
        self._sent += 1
        question = self._questions[self._sent % len(self._questions)]
        try:
            async with asyncio.timeout(30):
                head, body = await self._exchange(question.request)
        except (OSError, EOFError, RuntimeError) as error:  # uvloop raises the last on a closed connection.
            self.outcomes[type(error).__name__] += 1
            return
        status = head[9:12].decode()
        if status == "200":
            self.outcomes["right" if body == question.answer else "wrong"] += 1
        else:
            self.outcomes[status if b"retry-after:" in head else f"{status} with no Retry-After"] += 1

    async def _exchange(self, request: bytes) -> tuple[bytes, bytes]:
        if self._idle:
            reader, writer = self._idle.pop()
        else:
            reader, writer = await asyncio.open_connection(self._url.host, self._url.port, limit=1 << 20)
        writer.write(request)
        await writer.drain()
        head = (await reader.readuntil(b"\r\n\r\n")).lower()
        body = await reader.readexactly(int(re.findall(rb"content-length: (\d+)", head)[0]))
        if b"connection: close" in head:
            writer.close()
        else:
            self._idle.append((reader, writer))
        return head, body

    def _hang_up(self) -> None:
        while self._idle:
            self._idle.pop()[1].close()
