"""Shares a worker's helpers among its requests, by what their work is seen to take.

A job starts as brief, with a little CPU time and memory. If it needs more it is long, and must hold one of `--threads`
slots. There is one more helper than there are slots, so brief jobs never wait for long ones. Each slot has an equal
share of the memory, and a job that runs out of its share is run again with every slot.
"""

import asyncio
import logging
import signal
from collections import deque
from collections.abc import Coroutine
from contextlib import suppress
from dataclasses import dataclass
from time import monotonic
from typing import Any

from tokenyard.api.admission import Admission
from tokenyard.api.calls import Answer, Call
from tokenyard.api.metrics import Figures, add_counters
from tokenyard.api.problems import OverloadedError, Problem, problem_for
from tokenyard.api.request_state import RequestState
from tokenyard.errors import LimitError, TokenyardError
from tokenyard.server.fork_server import ForkServer
from tokenyard.server.helper import BRIEF_BYTES, Order, Report
from tokenyard.server.helper_link import HelperLink
from tokenyard.server.seat import Seat
from tokenyard.settings import MIB, Settings
from tokenyard.tokenizer import usable_cores

logger = logging.getLogger(__name__)

_BRIEF_BODY_BYTES = 2 * MIB
_MOST_LONG_JOBS = 64  # A longer queue of them would take the room that brief jobs need.
_NO_HELPER = "The server is busy: no helper is free. Try again in a second."
_LOST = "The process that had this request ended. Try again, or send less at a time."


@dataclass(eq=False, slots=True)
class _Job:
    call: Call
    body: bytes | bytearray
    state: RequestState
    outcome: asyncio.Future[Answer | Problem]
    slots: int = 0
    """Zero for a brief job."""
    memory_bytes: int = 0
    since: float = 0
    """When it was queued or, once it runs, started."""

    def refuse(self, error: TokenyardError) -> None:
        if not self.outcome.done():
            self.outcome.set_result(problem_for(error))


class HelperPool:
    """Belongs to the event loop's thread, but for `figures`."""

    def __init__(self, fork_server: ForkServer, seat: Seat, admission: Admission, settings: Settings) -> None:
        self._fork_server = fork_server
        self._seat = seat
        self._admission = admission
        self._settings = settings
        # More brief jobs than cores would finish no sooner, and would each start with colder caches.
        self._cores = usable_cores()
        self._idle: list[HelperLink] = []  # The last has the warmest caches.
        self._running: dict[HelperLink, _Job] = {}
        self._brief_jobs: deque[_Job] = deque()
        self._long_jobs: deque[_Job] = deque()
        self._tasks: set[asyncio.Task[object]] = set()
        # The live helpers, and the counters of the rest. Replaced as one, so that a scrape counts each once.
        self._helpers: tuple[frozenset[HelperLink], Figures] = frozenset(), {}

    async def run(self, call: Call, body: bytes | bytearray, state: RequestState) -> Answer | Problem:
        self._admission.admit_job(state, len(body))
        job = _Job(call, body, state, asyncio.get_running_loop().create_future())
        self._queue(job, slots=0 if len(body) <= _BRIEF_BODY_BYTES else 1)
        self._dispatch()
        try:
            return await job.outcome
        except asyncio.CancelledError:
            self._abandon(job)
            raise

    def figures(self) -> list[Figures]:
        links, ended = self._helpers
        return [ended, *(link.figures for link in links)]

    def tick(self) -> None:
        """Enforces the deadlines and replaces missing helpers. Call it several times a second."""
        timeout = self._settings.work_timeout
        overdue = monotonic() - timeout
        for link, job in list(self._running.items()):
            if job.since < overdue:
                job.refuse(_past_limit(f"more than {timeout:g} s", "work_timeout"))
                self._discard(link)
        cannot_work = self._fork_server.has_ended()
        for queue in (self._brief_jobs, self._long_jobs):
            while queue and (cannot_work or queue[0].since < overdue):
                queue.popleft().refuse(OverloadedError(_NO_HELPER))
        self._replenish()
        self._dispatch()

    def on_connected(self, link: HelperLink) -> None:
        self._idle.insert(0, link)
        self._dispatch()

    def on_overrun(self, link: HelperLink) -> None:
        job = self._running.get(link)
        if job is None or job.slots:
            return
        if not job.outcome.done() and not self._long_jobs and self._free_slots() > 0:
            job.slots = 1
        else:
            self._discard(link)
            self._queue(job, slots=1)
            self._replenish()
        self._dispatch()

    def wants_answer(self, link: HelperLink, size: int) -> bool:
        job = self._running.get(link)
        if job is None or job.outcome.done():
            return False
        try:
            self._admission.admit_answer(job.state, size)
        except OverloadedError as error:
            job.refuse(error)
        return not job.outcome.done()

    def on_report(self, link: HelperLink, report: Report, pieces: list[bytes]) -> None:
        job = self._running.pop(link, None)
        if job is None:
            return
        if report.out_of_memory:
            needed = f"more than {job.memory_bytes} bytes of memory"
            self._retry_with_more_memory(job, otherwise=_past_limit(needed, "max_work_memory_bytes"))
        elif not job.outcome.done():
            job.outcome.set_result(report.problem or (report.headers, pieces))
        if report.is_last:
            self._discard(link)
            self._replenish()
        else:
            self._idle.append(link)
        self._dispatch()

    def on_lost(self, link: HelperLink) -> None:
        """The next tick replaces it. Doing so now would spin while helpers cannot be started."""
        if job := self._running.get(link):
            self._forget(link)
            self._spawn(self._settle_lost(job, link.number))
        self._discard(link)
        self._dispatch()

    async def _settle_lost(self, job: _Job, number: int) -> None:
        """Compiled code may crash when it is refused memory, as msgspec's encoder does."""
        fatal_signal = await self._fork_server.fatal_signal(number)
        if fatal_signal in (signal.SIGSEGV, signal.SIGABRT):
            fields = {"request_id": job.call.request_id.decode(), "signal": fatal_signal, "cap": job.memory_bytes}
            logger.warning("A helper crashed, perhaps at its memory cap", extra={"fields": fields})
            self._retry_with_more_memory(job, otherwise=OverloadedError(_LOST))
            self._dispatch()
        else:
            job.refuse(OverloadedError(_LOST))

    def _retry_with_more_memory(self, job: _Job, *, otherwise: TokenyardError) -> None:
        for slots in (1, self._settings.threads):
            if self._memory_for(slots) > job.memory_bytes:
                self._queue(job, slots)
                return
        job.refuse(otherwise)

    def _memory_for(self, slots: int) -> int:
        total = self._settings.max_work_memory_bytes
        return max(total * slots // self._settings.threads, min(BRIEF_BYTES, total))

    def _queue(self, job: _Job, slots: int) -> None:
        if slots and len(self._long_jobs) >= _MOST_LONG_JOBS:
            job.refuse(OverloadedError(_NO_HELPER))
        if not job.outcome.done():
            job.slots, job.since = slots, monotonic()
            (self._long_jobs if slots else self._brief_jobs).append(job)

    def _abandon(self, job: _Job) -> None:
        """A brief job is left to finish, which costs less than a new helper."""
        with suppress(ValueError):
            (self._long_jobs if job.slots else self._brief_jobs).remove(job)
        for link, running in list(self._running.items()):
            if running is job and job.slots:
                self._discard(link)
                self._replenish()
        self._dispatch()

    def _dispatch(self) -> None:
        while self._idle:
            if self._long_jobs and self._long_jobs[0].slots <= self._free_slots():
                job = self._long_jobs.popleft()
            elif self._brief_jobs and sum(not each.slots for each in self._running.values()) < self._cores:
                job = self._brief_jobs.popleft()
            else:
                break
            link = self._idle.pop()
            self._running[link] = job
            job.since, job.memory_bytes = monotonic(), self._memory_for(job.slots)
            link.send(Order(job.call, job.memory_bytes), job.body)
        self._publish_slots()

    def _free_slots(self) -> int:
        self._publish_slots()
        return self._settings.threads - self._seat.slots_in_use()

    def _publish_slots(self) -> None:
        self._seat.hold_slots(sum(job.slots for job in self._running.values()))

    def _discard(self, link: HelperLink) -> None:
        if link in self._helpers[0]:
            self._forget(link)
            self._fork_server.kill_helper(link.number)
            link.close()

    def _forget(self, link: HelperLink) -> None:
        links, ended = self._helpers
        self._helpers = links - {link}, add_counters(ended, link.figures)
        self._running.pop(link, None)
        with suppress(ValueError):
            self._idle.remove(link)

    def _replenish(self) -> None:
        with suppress(OSError):  # There are no descriptors to spare, until some client leaves.
            while len(self._helpers[0]) <= self._settings.threads and not self._fork_server.has_ended():
                self._start_helper()

    def _start_helper(self) -> None:
        number, channel = self._fork_server.start_helper()
        link = HelperLink(number, self)
        self._helpers = self._helpers[0] | {link}, self._helpers[1]
        self._spawn(asyncio.get_running_loop().connect_accepted_socket(lambda: link, channel))

    def _spawn(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)


def _past_limit(amount: str, setting: str) -> LimitError:
    flag = "--" + setting.replace("_", "-")
    return LimitError(
        f"The request's work takes {amount} ({setting}). Send less at a time, or raise the server's {flag}."
    )
