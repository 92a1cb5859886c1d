"""What is written to one client's connection."""

import asyncio
from mmap import mmap

_WHOLE_WRITE_BYTES = 16 << 10  # A socket takes this much at once, unless the client has left earlier answers unread.


class Output:
    """Stands in for the transport in each of uvicorn's responses."""

    __slots__ = ("_head", "_mid_answer", "_transport", "descriptor", "has_ended")

    def __init__(self, transport: asyncio.Transport, mid_answer: mmap) -> None:
        self.descriptor: int = transport.get_extra_info("socket").fileno()
        self.has_ended = False
        self._transport = transport
        self._mid_answer = mid_answer
        self._head: bytes | None = b""

    def hold_back_head(self) -> None:
        """uvicorn writes a head and its body apart, and the second system call is much of a small request's time."""
        self._head = None

    def write(self, data: bytes) -> None:
        if self._head is None:
            self._head = data
            return
        if len(data) > _WHOLE_WRITE_BYTES:
            self._mid_answer[self.descriptor] = True
        self._transport.write(self._head + data)
        self._head = b""

    def note_answered(self) -> None:
        """Tells the keeper whether a 503 could follow what has been sent."""
        self._mid_answer[self.descriptor] = self._transport.get_write_buffer_size() > 0

    def close(self) -> None:
        """Ends only our side. To close while the client is sending would reset it, and destroy its unread answers."""
        if not self.is_closing():
            self.has_ended = True
            self._transport.write_eof()

    def is_closing(self) -> bool:
        return self.has_ended or self._transport.is_closing()
