"""The only work that the event loop does itself: one plain pass of a compiled tokenizer over a small body.

Whatever is not listed here goes to a helper process, so a new route or option is safe until someone adds it.
"""

from time import monotonic

from tokenyard.api.compat.vllm import DetokenizeRequest, TokenizeRequest
from tokenyard.api.turns import Turns
from tokenyard.operations.context import Context
from tokenyard.operations.count import CountRequest
from tokenyard.operations.decode import DecodeRequest
from tokenyard.operations.encode import EncodeRequest
from tokenyard.operations.requests import Request

SMALL_BYTES = 16 << 10
LIGHT_TYPES = (CountRequest, EncodeRequest, DecodeRequest, TokenizeRequest, DetokenizeRequest)

# Ordinary text of up to this size takes about as long as the trip to a helper, though the worst takes forty times that.
# So the loop tries such bodies, and leaves them all to the helpers for a while after one that was slow or not light,
# or while many requests are waiting.
_MEDIUM_BYTES = 96 << 10
_SLOW_SECONDS = 0.004
_REST_SECONDS = 0.25

_FEW_TEXTS = 16
_REMEMBERED_NAMES = 4096
_LONGEST_NAME = 256


class LightWork:
    def __init__(self, context: Context, turns: Turns) -> None:
        self._turns = turns
        self._context = context
        self._all_compiled = all(loaded.tokenizer.compiled for loaded in context.registry)
        self._listed_models = frozenset(model.name for model in context.models.search(""))
        self._answered_models: set[str] = set()
        self._rest_until = 0.0

    def takes_size(self, size: int) -> bool:
        if size <= SMALL_BYTES:
            return True
        if self._turns.is_crowded():
            self._rest_until = monotonic() + _REST_SECONDS
        return size <= _MEDIUM_BYTES and monotonic() > self._rest_until

    def note_medium(self, seconds: float, *, was_light: bool) -> None:
        if seconds > _SLOW_SECONDS or not was_light:
            self._rest_until = monotonic() + _REST_SECONDS

    def includes(self, request: Request) -> bool:
        match request:
            case CountRequest():
                is_plain = request.request is None and request.messages is None and _has_few(request.texts)
                is_plain = is_plain and request.text_pairs is None
            case EncodeRequest():
                is_plain = request.is_plain() and not (request.include or request.sample) and _has_few(request.texts)
            case DecodeRequest():
                is_plain = request.batch is None
            case TokenizeRequest():
                is_plain = request.messages is None and not request.return_token_strs
                return is_plain and self._all_compiled and self._knows(request.model)
            case DetokenizeRequest():
                return self._knows(request.model)
            case _:
                return False
        if not (is_plain and self._knows(request.model)):
            return False
        return self._all_compiled or request.choose(self._context, request.model).loaded.tokenizer.compiled

    def learn(self, model: str) -> None:
        """A helper has answered for this model, so it exists."""
        if len(model) <= _LONGEST_NAME:
            if len(self._answered_models) >= _REMEMBERED_NAMES:
                self._answered_models.clear()
            self._answered_models.add(model)

    def _knows(self, model: str | None) -> bool:
        """An unknown name starts a search for the nearest among thousands."""
        return model is None or model in self._listed_models or model in self._answered_models


def _has_few(texts: list[str] | None) -> bool:
    return texts is None or len(texts) <= _FEW_TEXTS
