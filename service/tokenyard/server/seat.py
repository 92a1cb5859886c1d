"""What a worker shares with the one that replaces it: its clients' connections, and its slots for long work."""

import mmap
import socket
from contextlib import suppress

_GENERATIONS = 16  # The most workers, serving or retiring, that a seat has at once.


class Seat:
    """The supervisor makes one for each of `--workers`, and every worker that sits in it inherits it."""

    def __init__(self) -> None:
        self.inbox, self._outbox = socket.socketpair(type=socket.SOCK_DGRAM)
        self.inbox.setblocking(False)
        self._outbox.setblocking(False)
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

    def hand_over(self, descriptor: int) -> bool:
        """Sends a connection to the worker that is serving. False if it must be tried again later."""
        try:
            socket.send_fds(self._outbox, [b"\0"], [descriptor])
        except OSError:
            return False
        return True

    def take_over(self) -> list[socket.socket]:
        clients: list[socket.socket] = []
        with suppress(OSError):
            while True:
                clients += [socket.socket(fileno=descriptor) for descriptor in socket.recv_fds(self.inbox, 1, 1)[1]]
        return clients

    def close(self) -> None:
        self.inbox.close()
        self._outbox.close()
