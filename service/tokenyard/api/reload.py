"""Loading a store whole, at the start and again whenever it changes."""

import logging
import queue
import threading
from collections.abc import Callable
from contextlib import suppress

from tokenyard.errors import StoreError, TokenyardError
from tokenyard.operations.context import Context
from tokenyard.settings import Settings
from tokenyard.store import Store

logger = logging.getLogger(__name__)


def load_context(store: Store, settings: Settings, previous: Context | None = None) -> Context:
    """A context in which every tokenizer is verified and built, so that no request meets a bad one."""
    if not store.versions():
        raise StoreError(
            f"The store {store.path} {'holds no tokenizer' if store.path.exists() else 'does not exist'}. "
            f"Get a tokenizer with `tokenyard pull gpt2 --store {store.path}`."
        )
    context = Context.open(store, settings, previous)
    for loaded in context.registry:
        _ = loaded.tokenizer
    return context


class Reloader:
    """Calls `reload` on a thread of its own: when asked, and when a poll finds the store changed."""

    def __init__(self, store: Store, interval: float, reload: Callable[[], list[str]]) -> None:
        self.successes = self.failures = 0
        self.up_to_date = True
        self._store = store
        self._interval = interval
        self._reload = reload
        self._seen = store.fingerprint()
        self._requests: queue.SimpleQueue[None] = queue.SimpleQueue()

    def start(self) -> None:
        threading.Thread(target=self._watch, name="reload", daemon=True).start()

    def request(self) -> None:
        """Safe to call from a signal handler."""
        self._requests.put(None)

    def _watch(self) -> None:
        while True:
            asked = False
            with suppress(queue.Empty):
                self._requests.get(timeout=self._interval or None)
                asked = True
            # Taken before the load, so that a change made during it is seen at the next poll.
            fingerprint = self._store.fingerprint()
            if asked or fingerprint != self._seen:
                self._seen = fingerprint
                self._try_reload()

    def _try_reload(self) -> None:
        try:
            refs = self._reload()
        except Exception as error:
            self.up_to_date = False
            self.failures += 1
            expected = isinstance(error, TokenyardError)
            logger.error("Reload failed, and the old tokenizers still serve: %s", error, exc_info=not expected)
        else:
            self.up_to_date = True
            self.successes += 1
            logger.info("Reloaded: %s", ", ".join(refs))
