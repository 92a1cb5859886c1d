"""Starts the server: one worker in this process, or several under a supervisor."""

import logging
import os
import socket
from collections.abc import Callable
from typing import NoReturn

from tokenyard.errors import ConfigError
from tokenyard.server.signals import exit_now, on_hangup
from tokenyard.settings import Settings
from tokenyard.store import Store

logger = logging.getLogger(__name__)


def bind(settings: Settings) -> socket.socket:
    """Takes the port without listening yet, so that clients are refused, not kept waiting, while tokenizers load."""
    try:
        choices = socket.getaddrinfo(
            settings.host or None, settings.port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE
        )
        family, kind, protocol, _, address = min(choices)  # IPv4 first, where a name has both.
        listener = socket.socket(family, kind, protocol)
        if os.name == "posix":
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind(address)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or error
        raise ConfigError(
            f"Cannot listen on {settings.host} port {settings.port}: {cause}. Choose another --port or --host."
        ) from None
    return listener


def serve(store: Store, settings: Settings, listener: socket.socket) -> NoReturn:
    def announce(refs: list[str]) -> None:
        host, port = listener.getsockname()[:2]
        logger.info("Loaded from %s: %s", store.path, ", ".join(refs))
        logger.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)

    if settings.workers == 1:
        _serve_alone(store, settings, listener, announce)
    else:
        from tokenyard.server.supervisor import Supervisor

        Supervisor(store, settings, listener).run(announce)
    logger.info("Stopped")
    exit_now()


def _serve_alone(
    store: Store, settings: Settings, listener: socket.socket, announce: Callable[[list[str]], None]
) -> None:
    hung_up = []
    on_hangup(lambda: hung_up.append(True))

    from tokenyard.api.metrics import collect
    from tokenyard.api.service import Service
    from tokenyard.server.worker import Worker

    service = Service(store, settings)
    on_hangup(service.reloader.request)
    if hung_up:
        service.reloader.request()
    Worker(service, lambda: collect(service), lambda: announce(service.loaded_refs())).run([listener])
