"""The tokenizers that `serve` gets by itself when it is given no store."""

import logging
from concurrent.futures import ThreadPoolExecutor

from tokenyard.errors import TokenyardError
from tokenyard.store.catalogue import DEFAULT_SET, DEMO
from tokenyard.store.store import Store

logger = logging.getLogger(__name__)

_STALL_SECONDS = 4
_TOTAL_SECONDS = 30  # The set is about 14 MB, which this allows at 4 Mbit/s.


def fill_with_defaults(store: Store) -> None:
    """Pulls those that the store lacks, all at once, and goes on without any that it cannot get soon."""
    present = {version.name for version in store.versions()} | store.config().aliases.keys()
    missing = [name for name in (*DEFAULT_SET, DEMO) if name not in present]
    if not missing:
        return

    # Slow to import, and a full store needs neither.
    from tokenyard.store.download import Downloader
    from tokenyard.store.pull import pull

    logger.info("Getting %s. With --store, the server never uses the network.", ", ".join(missing))
    downloader = Downloader(_STALL_SECONDS, _TOTAL_SECONDS, on_notice=logger.info)
    with ThreadPoolExecutor(len(missing)) as pool:
        pulls = {name: pool.submit(pull, store, name, downloader) for name in missing}
    for name, outcome in pulls.items():
        try:
            outcome.result()
        except TokenyardError as error:
            logger.warning("Skipped %s. %s `tokenyard pull %s` tries again.", name, error, name)
