"""A helper process: answers one request at a time, under a memory cap, and can be killed at any moment.

A message in either direction is a FRAME, then an Order or a Report, then the body or the answer. While a helper works,
it also sends one byte that is not zero once the work has used BRIEF_SECONDS of CPU.
"""

import os
import select
import signal
import socket
import struct
from collections.abc import Mapping
from contextlib import suppress

import msgspec

from tokenyard.api.calls import Call, Headers, Operation
from tokenyard.api.metrics import Figures, read_figures
from tokenyard.api.problems import Problem, internal_error, problem_for
from tokenyard.errors import TokenyardError
from tokenyard.server.memory import MemoryCap, trim_heap
from tokenyard.server.processes import signal_at_parents_end
from tokenyard.settings import MIB
from tokenyard.store import Registry

BRIEF_SECONDS = 0.1
BRIEF_BYTES = 96 * MIB
FRAME = struct.Struct("<xIQ")
"""A zero byte, and the sizes of the two parts that follow."""

_NICENESS = 10  # Lets the event loop keep up where it shares a core with helpers.
_SOCKET_SECONDS = 3600


class Order(msgspec.Struct, array_like=True, gc=False):
    call: Call
    memory_bytes: int


class Report(msgspec.Struct, array_like=True, gc=False):
    headers: Headers = []
    problem: Problem | None = None
    figures: Figures = {}
    """The helper's totals, for the versions whose totals have changed."""
    out_of_memory: bool = False
    is_last: bool = False
    """Whether the helper has kept too much memory to be used again."""


class Helper:
    def __init__(self, channel: socket.socket, operations: Mapping[str, Operation], registry: Registry) -> None:
        self._channel = channel
        self._incoming = channel.makefile("rb")
        self._operations = operations
        self._registry = registry
        self._decode_order = msgspec.msgpack.Decoder(Order).decode
        self._reported: Figures = {}
        self._cap = MemoryCap()

    def run(self) -> None:
        signal_at_parents_end(signal.SIGKILL)
        os.nice(_NICENESS)
        # Python writes the signal's number to this socket from C, and so even while the kernel is busy.
        self._channel.settimeout(_SOCKET_SECONDS)  # It must not be a blocking one.
        signal.signal(signal.SIGPROF, lambda _signal, _frame: None)
        signal.set_wakeup_fd(self._channel.fileno())
        arrivals = select.poll()
        arrivals.register(self._channel, select.POLLIN)
        with suppress(OSError):  # The worker has gone.
            while arrivals.poll() and len(frame := self._incoming.read(FRAME.size)) == FRAME.size:
                self._serve(*FRAME.unpack(frame))

    def _serve(self, order_size: int, body_size: int) -> None:
        order = self._decode_order(self._incoming.read(order_size))
        self._cap.allow(order.memory_bytes)
        signal.setitimer(signal.ITIMER_PROF, BRIEF_SECONDS)
        report, answer = self._perform(order.call, body_size)
        was_brief, _ = signal.setitimer(signal.ITIMER_PROF, 0)
        if not report.out_of_memory:
            figures = read_figures(self._registry)
            report.figures = {ref: values for ref, values in figures.items() if values != self._reported.get(ref)}
            self._reported = figures
            if not was_brief or order.memory_bytes > BRIEF_BYTES:
                trim_heap()
                report.is_last = self._cap.used() - len(answer) > BRIEF_BYTES // 2
        encoded = msgspec.msgpack.encode(report)
        head = FRAME.pack(len(encoded), len(answer)) + encoded
        for part in (head + answer,) if len(answer) < MIB else (head, answer):
            self._channel.sendall(part)

    def _perform(self, call: Call, body_size: int) -> tuple[Report, bytes | bytearray]:
        try:
            headers, answer = self._operations[call.path].perform(call, self._incoming.read(body_size))
        except Exception as error:
            if not _is_from_lack_of_memory(error):
                refusal = error if isinstance(error, TokenyardError) else internal_error(error, call.request_id)
                return Report(problem=problem_for(refusal)), b""
        else:
            return Report(headers), answer
        return Report(out_of_memory=True, is_last=True), b""  # Made here, once the traceback has been freed.


def _is_from_lack_of_memory(error: BaseException | None) -> bool:
    while error is not None and not isinstance(error, MemoryError):
        error = error.__context__
    return error is not None
