import time
from email.utils import formatdate
from types import SimpleNamespace

import pytest

from tests.support.hub import cut_short, hang_up, in_turn, refuse
from tokenyard.errors import DownloadError
from tokenyard.store.download import Downloader


@pytest.fixture
def pauses(monkeypatch):
    """The waits between attempts, which pass at once."""
    taken = []
    clock = SimpleNamespace(sleep=taken.append, monotonic=lambda: time.monotonic() + sum(taken), time=lambda: 1e9)
    monkeypatch.setattr("tokenyard.store.download.time", clock)
    return taken


def test_a_passing_failure_is_tried_again_after_ever_longer_pauses(hub, pauses):
    hub.pages["/file"] = in_turn(refuse(429), cut_short, refuse(503), hang_up, b"whole")
    notices = []
    assert Downloader(on_notice=notices.append).get(hub.url + "/file") == b"whole"
    assert pauses == [0.25, 0.5, 1, 2]
    assert notices[0].endswith("status 429. Trying again in 0.25 s.")


@pytest.mark.parametrize(
    ("retry_after", "pause"),
    [("7", 7), (formatdate(1e9 + 30, usegmt=True), 30), (formatdate(0, usegmt=True), 0.25), ("nan", 0.25), (-1, 0.25)],
)
def test_retry_after_is_honoured(hub, pauses, retry_after, pause):
    hub.pages["/file"] = in_turn(refuse(429, retry_after), b"whole")
    assert Downloader().get(hub.url + "/file") == b"whole"
    assert pauses == [pause]


@pytest.mark.parametrize(
    ("page", "attempts", "message"),
    [
        (refuse(500), 5, "status 500. Try again later"),
        (refuse(429, 3600), 1, "Try again in 3600 s"),
        (refuse(503, 8), 3, "Try again in 8 s"),
        (refuse(403), 1, "status 403"),
    ],
)
def test_attempts_end_by_the_deadline(hub, pauses, page, attempts, message):
    hub.pages["/file"] = page
    with pytest.raises(DownloadError, match=message):
        Downloader(total_seconds=20).get(hub.url + "/file")
    assert len(hub.requests) == attempts
