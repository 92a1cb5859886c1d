"""What a worker holds while it is busy."""

import asyncio
import json
import threading
import tracemalloc

import httpx
import pytest

from tests.support.stores import add_words
from tokenyard import Store
from tokenyard.api.app import App
from tokenyard.api.capacity import Capacity
from tokenyard.api.exchange import Exchange
from tokenyard.api.problems import OverloadedError
from tokenyard.api.service import Service
from tokenyard.settings import MIB, Settings


def exchange():
    return Exchange({"headers": []}, None, None)


def test_an_admitted_request_is_refused_while_unread_answers_pile_up():
    async def scenario():
        capacity, deaf, patient = Capacity(Settings(max_inflight_bytes=MIB)), exchange(), exchange()
        capacity.admit(patient, 20_000)
        await capacity.run(deaf, 20_000, lambda: bytes(3 * MIB))
        with pytest.raises(OverloadedError):
            await capacity.run(patient, 20_000, lambda: b"answer")
        capacity.release(deaf)
        assert await capacity.run(patient, 20_000, lambda: b"answer") == b"answer"

    asyncio.run(scenario())


def test_a_request_waits_for_its_turn_unparsed(tmp_path):
    add_words(tmp_path, "words", "a")
    service = Service(Store(tmp_path), Settings(threads=1))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(App(service, list)), base_url="http://test")
    body = json.dumps({"batch": [[]] * 400_000}).encode()  # Sixteen times the size once it is parsed.

    async def scenario():
        lane_is_free = threading.Event()
        blocker = asyncio.create_task(service.capacity.run(exchange(), 8 * MIB, lambda: lane_is_free.wait(30)))
        tracemalloc.start()
        try:
            request = asyncio.create_task(client.post("/decode", content=body))
            # It holds its work, which is more than its size, once it has been parsed and sent to the slow lane.
            while service.capacity.inflight_bytes <= 8 * MIB + len(body) and not request.done():
                await asyncio.sleep(0.01)
            held, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            lane_is_free.set()
        assert not request.done()
        assert held < 2 * len(body) < peak
        assert await blocker
        assert (await request).json()["code"] == "limit_exceeded"

    asyncio.run(scenario())
