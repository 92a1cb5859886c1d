"""What a worker holds while it is busy."""

import asyncio
import json
import threading
import tracemalloc

import httpx
import pytest

from tests.support.stores import add_words
from tokenyard import Store
from tokenyard.api.admission import Admission
from tokenyard.api.app import create_app
from tokenyard.api.problems import OverloadedError
from tokenyard.api.request_state import RequestState
from tokenyard.api.scheduler import Scheduler
from tokenyard.api.service import Service
from tokenyard.settings import MIB, Settings


def request_state():
    return RequestState({"headers": []}, None, None)


def test_an_admitted_request_is_refused_while_unread_answers_pile_up():
    async def scenario():
        admission, slow_reader, waiting = Admission(MIB), request_state(), request_state()
        scheduler = Scheduler(admission, threads=1)
        admission.admit(waiting, 20_000)
        await scheduler.run(slow_reader, 20_000, lambda: bytes(3 * MIB))
        with pytest.raises(OverloadedError):
            await scheduler.run(waiting, 20_000, lambda: b"answer")
        admission.release(slow_reader)
        assert await scheduler.run(waiting, 20_000, lambda: b"answer") == b"answer"

    asyncio.run(scenario())


def test_a_request_waits_for_its_turn_unparsed(tmp_path):
    add_words(tmp_path, "words", "a")
    service = Service(Store(tmp_path), Settings(threads=1))
    client = httpx.AsyncClient(transport=httpx.ASGITransport(create_app(service, list)), base_url="http://test")
    body = json.dumps({"batch": [[]] * 400_000}).encode()  # Sixteen times the size once it is parsed.

    async def scenario():
        pool_is_free = threading.Event()
        blocker = asyncio.create_task(service.scheduler.run(request_state(), 8 * MIB, lambda: pool_is_free.wait(30)))
        tracemalloc.start()
        try:
            request = asyncio.create_task(client.post("/decode", content=body))
            # It holds its work, which is more than its size, once it has been parsed and queued for a thread.
            while service.admission.inflight_bytes <= 8 * MIB + len(body) and not request.done():
                await asyncio.sleep(0.01)
            held, peak = tracemalloc.get_traced_memory()
        finally:
            tracemalloc.stop()
            pool_is_free.set()
        assert not request.done()
        assert held < 2 * len(body) < peak
        assert await blocker
        assert (await request).json()["code"] == "limit_exceeded"

    asyncio.run(scenario())
