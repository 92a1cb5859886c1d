import pytest

from tests.training.support import tokenyard
from tokenyard import Store


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path / "store")


@pytest.fixture
def run_train(tmp_path, store):
    """Runs `tokenyard train` on a file that holds the text or bytes, as `mine`."""

    def run(content, *flags):
        corpus = tmp_path / "corpus.txt"
        corpus.write_bytes(content.encode() if isinstance(content, str) else content)
        return tokenyard("train", corpus, "--name", "mine", "--store", store.path, *flags)

    return run


@pytest.fixture
def trained(run_train, store):
    """The stored tokenizer, after a `run_train` that must succeed."""

    def load(content, *flags):
        result = run_train(content, *flags)
        assert result.exit_code == 0, result.output
        return store.load("mine")

    return load
