"""What a worker shares with the one that replaces it: its clients' connections, and its slots for long work."""

import mmap
import socket
from collections.abc import Iterator
from contextlib import suppress

_GENERATIONS = 16  # The most workers, serving or retiring, that a seat has at once.
_MESSAGE_BYTES = 384 << 10  # More than a connection ever holds unparsed.


class Seat:
    """The supervisor makes one for each of `--workers`, and every worker that sits in it inherits it."""

    def __init__(self) -> None:
        self.inbox, self._outbox = socket.socketpair(type=socket.SOCK_DGRAM)
        self.inbox.setblocking(False)
        self._outbox.setblocking(False)
        self.inbox.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, _MESSAGE_BYTES)
        self._outbox.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _MESSAGE_BYTES)
        self._slots = memoryview(mmap.mmap(-1, 4 * _GENERATIONS)).cast("I")
        self._free_places = list(range(_GENERATIONS))
        self._own_place = 0

    def has_room(self) -> bool:
        return bool(self._free_places)

    def reserve(self) -> int:
        """The place of the worker that is forked next."""
        self._own_place = self._free_places.pop()
        return self._own_place

    def vacate(self, place: int) -> None:
        self._slots[place] = 0
        self._free_places.append(place)

    def hold_slots(self, count: int) -> None:
        self._slots[self._own_place] = count

    def slots_in_use(self) -> int:
        """By every worker in the seat, so that a reload does not double the memory of long work."""
        return sum(self._slots)

    def hand_over(self, descriptor: int, unparsed: memoryview) -> bool:
        """Sends a connection, and what has been read from it, to the worker that is serving. False if it must wait."""
        if len(unparsed) >= _MESSAGE_BYTES:
            return False
        try:
            socket.send_fds(self._outbox, [b"\0", unparsed], [descriptor])
        except OSError:
            return False
        return True

    def take_over(self) -> Iterator[tuple[socket.socket, bytes]]:
        with suppress(OSError):
            while True:
                message, descriptors, _, _ = socket.recv_fds(self.inbox, _MESSAGE_BYTES, 1)
                for descriptor in descriptors:
                    yield socket.socket(fileno=descriptor), message[1:]

    def close(self) -> None:
        self.inbox.close()
        self._outbox.close()
