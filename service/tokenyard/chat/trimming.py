"""Which of a conversation's messages to leave out so that it fits, and the provider still accepts it."""

from bisect import bisect_left, insort
from collections.abc import Callable, Sequence
from itertools import accumulate
from typing import NamedTuple

from tokenyard.chat.conversation import SYSTEM_ROLES, Call, Conversation, Message, Result


class Cut(NamedTuple):
    start: int
    """The first of the latest messages, which are all kept."""
    question: int | None = None
    """The user's last message, if the cut is among the tool calls that followed it."""


class Trimmer:
    def __init__(self, conversation: Conversation) -> None:
        self._messages = messages = conversation.messages
        # Anthropic's system messages are part of the history, and cannot come first.
        pinned_roles = () if conversation.api == "anthropic-messages" else SYSTEM_ROLES
        self._pinned = [index for index, message in enumerate(messages) if message.role in pinned_roles]
        self.cuts = _cuts(messages)
        """From the one that keeps everything to the one that keeps least."""

    def kept(self, cut: Cut) -> list[int]:
        earlier = self._pinned[: bisect_left(self._pinned, cut.start)]
        if cut.question is not None:
            insort(earlier, cut.question)
        return [*earlier, *range(cut.start, len(self._messages))]

    def first_that_fits(self, fits: Callable[[Cut], bool], weights: Sequence[float], excess: float) -> Cut:
        """The last cut if none fits.

        `weights` are roughly each message's tokens, of which `excess` must go. They give a guess that is near, so
        only a few cuts have to be counted, and the time is linear.
        """
        pinned = set(self._pinned)
        before = [0.0, *accumulate(0 if index in pinned else weight for index, weight in enumerate(weights))]
        saved = [before[start] - (0 if question is None else weights[question]) for start, question in self.cuts]
        last = len(self.cuts) - 1
        # `low` does not fit, and `high` does or is the last. They move apart from the guess until that is so.
        high = min(bisect_left(saved, excess), last)
        low, step = high - 1, 1
        while high < last and not fits(self.cuts[high]):
            low, high, step = high, min(high + step, last), step * 2
        while low >= 0 and fits(self.cuts[low]):
            low, high, step = max(low - step, -1), low, step * 2
        return self.cuts[bisect_left(self.cuts, True, low + 1, high, key=fits)]


def _cuts(messages: list[Message]) -> list[Cut]:
    free = _starts_that_orphan_nothing(messages)
    questions = [index for index in free if messages[index].role == "user"]
    cuts = [Cut(0), *(Cut(index) for index in questions if index)]
    # An agent's whole run follows one question, so the steps after it can go too, all but the last.
    question = questions[-1] if questions else None
    steps = (index for index in free if index > (question or 0) and messages[index - 1].has_result())
    return cuts + [Cut(index, question) for index in steps if messages[index].role not in SYSTEM_ROLES]


def _starts_that_orphan_nothing(messages: list[Message]) -> list[int]:
    """The messages from which on no result answers an earlier call."""
    made_at: dict[str, int] = {}
    needs = []  # For each message, the earliest one that it cannot do without.
    for index, message in enumerate(messages):
        answered = [block.call_id for block in message.blocks if isinstance(block, Result)]
        made = [block.id for block in message.blocks if isinstance(block, Call)]
        if message.call_id:
            (answered if message.call_id in made_at else made).append(message.call_id)
        # A result that names no call answers the message before it.
        needs.append(min((made_at.get(call_id or "", index - 1) for call_id in answered), default=index))
        made_at |= dict.fromkeys(filter(None, made), index)
    earliest = list(accumulate(reversed(needs), min))[::-1]
    return [index for index in range(len(messages)) if earliest[index] >= index]
