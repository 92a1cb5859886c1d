"""Admission control: a budget of bytes for the large requests in flight, past which new ones get a 503."""

from tokenyard.api.problems import OverloadedError
from tokenyard.api.request_state import RequestState

_BACKLOG = 2  # Once unread answers fill the budget this many times over, even admitted requests are refused.


class Admission:
    """Only the event loop's thread changes it."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.inflight_bytes = 0

    def admit(self, state: RequestState, size: int) -> None:
        """Raises what the request holds to `size` bytes, or refuses it. A request that is alone always fits."""
        others = self.inflight_bytes - state.held_bytes
        if others and size > state.held_bytes and others + size > self.budget:
            raise self._overloaded()
        self.hold(state, size)

    def hold(self, state: RequestState, size: int) -> None:
        """Counts bytes that exist already, such as an answer's, and so cannot be refused."""
        if size > state.held_bytes:
            self.inflight_bytes += size - state.held_bytes
            state.held_bytes = size

    def release(self, state: RequestState) -> None:
        self.inflight_bytes -= state.held_bytes
        state.held_bytes = 0

    def check_backlog(self, state: RequestState) -> None:
        """Answers can be far larger than their requests, and pile up if their clients are slow to read."""
        if self.inflight_bytes - state.held_bytes > _BACKLOG * self.budget:
            raise self._overloaded()

    def _overloaded(self) -> OverloadedError:
        return OverloadedError(
            f"The server is busy: its large requests fill the limit of {self.budget} bytes "
            "(max_inflight_bytes). Try again in a second."
        )
