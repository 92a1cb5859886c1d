"""A short run of the drill, for answers and memory. Its timings need a quiet machine."""

import pytest

from loadtests.drills.bad_neighbours import FINE, NEIGHBOURS
from loadtests.drills.neighbours import run
from loadtests.drills.support import BOUND_MIB
from tests.support.hostile import add_hostile
from tests.support.server import Server, wait_until
from tests.support.stores import add_vocabulary

pytestmark = pytest.mark.slow


def test_every_bad_neighbour_at_once(tmp_path):
    add_hostile(tmp_path)
    for name in ("gpt2", "t5"):
        add_vocabulary(tmp_path, name)
    with Server(tmp_path, "--work-timeout", 100) as server:
        result = run(server, NEIGHBOURS, seconds=3)
        wait_until(lambda: server.metric("tokenyard_inflight_bytes") == 0)
        assert '"error"' not in server.log
    assert result.good.keys() == {"right"}
    assert {name: seen for name, seen in result.neighbours.items() if not seen or seen.keys() - FINE} == {}
    assert 0 < result.peak_mib < BOUND_MIB
