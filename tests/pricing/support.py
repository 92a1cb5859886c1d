from tests.support.stores import add_words
from tokenyard import Store
from tokenyard.pricing import Models
from tokenyard.store import Registry


def models_with(folder, config="", **options):
    add_words(folder, "mine", "a")
    (folder / "tokenyard.toml").write_text(config)
    return Models(Registry(Store(folder)), **options)
