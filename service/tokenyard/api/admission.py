"""Admission control: a budget of bytes for the bodies and answers that a worker holds, past which requests get 503."""

from time import monotonic

from tokenyard.api.problems import OverloadedError
from tokenyard.api.request_state import RequestState

_LARGE_BYTES = 1 << 20
_RESERVED_SHARE = 8  # Large bodies leave this part of the budget to the others.
_ANSWER_FACTOR = 2  # An answer has been paid for, so it may fill the budget this many times over.
_JOB_BYTES = 256 << 10  # Even a job with no body takes this much room, which bounds the helpers' queues.
_FEWEST_JOBS = 16
# A transfer is slow while it takes longer than this to move that much.
_SLOW_SECONDS = 0.5
_STEP_BYTES = 256 << 10


class Admission:
    """Counts bytes that exist, never those that a client has only declared. Belongs to the event loop's thread."""

    def __init__(self, budget: int) -> None:
        self.budget = budget
        self.inflight_bytes = 0
        self._job_bytes = min(_JOB_BYTES, budget // _FEWEST_JOBS)
        # When each upload or download last made a step, and its position then. The earliest comes first.
        self._transfers: dict[RequestState, tuple[float, int]] = {}

    def admit(self, state: RequestState, size: int) -> None:
        """Raises what the request holds to `size` bytes, or refuses it. A request that is alone always fits."""
        self._grow(state, size, self._limit_for(size))

    def admit_job(self, state: RequestState, body_size: int) -> None:
        self.admit(state, max(body_size, self._job_bytes))

    def has_room_for_job(self, body_size: int) -> bool:
        """False if `admit_job` would now refuse a new request."""
        size = max(body_size, self._job_bytes)
        fits = not self.inflight_bytes or self.inflight_bytes + size <= self._limit_for(size)
        return fits or self._slowest() is not None

    def admit_answer(self, state: RequestState, size: int) -> None:
        self._grow(state, size, _ANSWER_FACTOR * self.budget)

    def note_progress(self, state: RequestState, position: int) -> None:
        """The request is waiting for its client, which has sent or read this many bytes."""
        last = self._transfers.get(state)
        if state.held_bytes and (last is None or position - last[1] >= _STEP_BYTES):
            self.end_transfer(state)
            self._transfers[state] = monotonic(), position

    def end_transfer(self, state: RequestState) -> None:
        self._transfers.pop(state, None)

    def release(self, state: RequestState) -> None:
        self.end_transfer(state)
        self.inflight_bytes -= state.held_bytes
        state.held_bytes = 0

    def _limit_for(self, size: int) -> int:
        return self.budget - (self.budget // _RESERVED_SHARE if size > _LARGE_BYTES else 0)

    def _grow(self, state: RequestState, size: int, limit: int) -> None:
        if size <= state.held_bytes:
            return
        while (others := self.inflight_bytes - state.held_bytes) and others + size > limit:
            slowest = self._slowest()
            if slowest is None or slowest is state:
                raise OverloadedError(self.full_message())
            self.release(slowest)
            slowest.interrupt(OverloadedError(self.full_message(", and this one was the slowest to arrive")))
        self.inflight_bytes += size - state.held_bytes
        state.held_bytes = size

    def _slowest(self) -> RequestState | None:
        """The transfer that must give up its room to a quicker client, if any is slow."""
        for state, (stepped_at, _) in self._transfers.items():
            return state if monotonic() - stepped_at > _SLOW_SECONDS else None
        return None

    def full_message(self, remark: str = "") -> str:
        return (
            f"The server is busy: its requests fill the limit of {self.budget} bytes (max_inflight_bytes){remark}. "
            "Try again in a second."
        )
