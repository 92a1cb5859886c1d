import pytest

from tests.pricing.support import models_with


@pytest.fixture(scope="session")
def models(tmp_path_factory):
    return models_with(tmp_path_factory.mktemp("models"))
