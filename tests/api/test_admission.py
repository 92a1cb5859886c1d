"""Who gets room, and who gets a turn, when a worker is busy."""

import asyncio
import time

import pytest

from tokenyard.api import admission as admission_module
from tokenyard.api.admission import Admission
from tokenyard.api.problems import OverloadedError
from tokenyard.api.request_state import ABORT, RequestState
from tokenyard.api.turns import Turns
from tokenyard.settings import MIB


def request_state(**scope):
    return RequestState({"headers": [], **scope}, None)


def test_large_bodies_leave_room_for_small_ones_and_answers_get_more():
    admission = Admission(16 * MIB)
    admission.admit(request_state(), 13 * MIB)
    with pytest.raises(OverloadedError):
        admission.admit(request_state(), 2 * MIB)
    for _ in range(3):
        admission.admit(request_state(), MIB)
    admission.admit_answer(request_state(), 16 * MIB)
    with pytest.raises(OverloadedError):
        admission.admit_answer(request_state(), 1)


def test_only_a_slow_reader_loses_its_room(monkeypatch):
    now, aborted = 0, []
    monkeypatch.setattr(admission_module, "monotonic", lambda: now)
    admission = Admission(2 * MIB)
    quick, slow = (request_state(**{ABORT: lambda name=name: aborted.append(name)}) for name in ("quick", "slow"))
    for reader in (quick, slow):
        reader.status = 200
        admission.admit_answer(reader, MIB)
        admission.note_progress(reader, 0)
    now = 1
    admission.note_progress(quick, MIB // 2)
    admission.note_progress(slow, 1000)

    admission.admit(request_state(), MIB)
    with pytest.raises(OverloadedError):
        admission.admit(request_state(), MIB)
    assert (aborted, admission.inflight_bytes) == (["slow"], 2 * MIB)


def test_a_long_line_is_served_in_order_a_few_in_a_turn_and_newcomers_are_shed():
    turns, served, shed = Turns(), [], []

    async def request(number, after=0):
        while len(served) < after:
            await asyncio.sleep(0)
        if turns.is_free() or await turns.wait():
            served.append((number, turns.number))
            time.sleep(0.002)
        else:
            shed.append(number)

    async def crowd():
        await asyncio.gather(*map(request, range(200)), request("newcomer", after=60), request("last", after=200))

    asyncio.run(crowd())
    numbers, turn_numbers = zip(*served, strict=True)
    assert (list(numbers), shed) == ([*range(200), "last"], ["newcomer"])
    assert max(map(turn_numbers.count, turn_numbers)) <= 10


def test_a_few_dozen_clients_are_not_shed_after_a_pause():
    turns = Turns()

    async def request(pause=0):
        is_served = turns.is_free() or await turns.wait()
        time.sleep(pause)
        return is_served

    async def crowd():
        turns.has_time()
        time.sleep(0.01)
        waiting = [asyncio.create_task(request(0.02)) for _ in range(40)]
        await waiting[8]
        return [await request(), *await asyncio.gather(*waiting)]

    assert all(asyncio.run(crowd()))
