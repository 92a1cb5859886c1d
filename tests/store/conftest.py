import pytest

from tests.support.hub import confined_to, running_hub
from tokenyard import Store


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with running_hub() as running:
        for name, value in confined_to(running, tmp_path).items():
            monkeypatch.setenv(name, str(value))
        yield running


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")
