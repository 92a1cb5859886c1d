"""From a model's name to its tokenizer, its price and its context window.

`price_list` is slow to import, so it is imported where it is first needed.
"""

from functools import lru_cache

from msgspec import Struct
from msgspec.structs import replace

from tokenyard.errors import ConfigError, UnknownModelError, UnknownTokenizerError
from tokenyard.pricing.config import ModelConfig, read_model_config
from tokenyard.pricing.model import Model
from tokenyard.pricing.names import parse
from tokenyard.store import Loaded, Registry, blaming, not_found
from tokenyard.store.names import CONFIG_FILE

_STAND_INS = ("o200k_base", "cl100k_base")
_REMEMBERED_NAMES = 1024
_LONGEST_NAME = 256


class Choice(Struct, frozen=True):
    """What counts a request's tokens."""

    loaded: Loaded
    model: Model | None = None
    stand_in_note: str | None = None
    """Why `loaded` is not the model's own tokenizer, if it is not."""
    guessed: bool = False
    """Whether `loaded` is the tokenizer of the model's nearest relative. `stand_in_note` then says so."""
    own_template: bool = True
    """Whether a chat template that `loaded` has can be trusted to be the model's own."""


class Models:
    """The price list under the store's `[models]` tables. Raises ConfigError for a mistake in those."""

    def __init__(self, registry: Registry, *, stand_in: str | None = None) -> None:
        self._registry = registry
        self._stand_in = self._choose_stand_in(stand_in)
        self._configured: dict[str, Model] = {}
        self._overrides: dict[str, ModelConfig] = {}  # These hold for every spelling and snapshot of a listed model.
        for name, table in registry.config.models.items():
            self._configure(name, table)
        # Failures are not cached, so unknown names take no memory.
        self.choose = lru_cache(_REMEMBERED_NAMES)(self._choose)

    def warm(self) -> None:
        """Reads the price list, which the first request that names a model would otherwise wait for."""
        self.search("")

    def search(self, query: str) -> list[Model]:
        """The configured models first. With no query, resellers' thousands are left out."""
        from tokenyard.pricing import price_list

        query = query.lower()
        listed = [model for model in price_list.all_models() if query or "/" not in model.name]
        models = {model.name.lower(): model for model in listed if query in model.name.lower()}
        configured = [model for name, model in self._configured.items() if query in name]
        return configured + [self._overridden(model) for name, model in models.items() if name not in self._configured]

    def is_configured(self, name: str) -> bool:
        return name.lower() in self._configured

    def find(self, name: str) -> Model:
        if configured := self._configured.get(name.lower()):
            return configured
        if listed := _listed(name):
            return self._overridden(listed)
        hint = (
            "A tokenizer has that name: give it as `tokenizer`."
            if self._registry.get(name)
            else f"GET /models?q= searches the models, and {CONFIG_FILE} adds more."
        )
        raise UnknownModelError(f"{self._unknown(name)} {hint}")

    def own_tokenizer(self, model: Model) -> Loaded | None:
        if model.tokenizer is None:
            return None
        # Only a configured reference can pin a digest, and those were found at the start.
        return (
            self._registry.resolve(model.tokenizer) if "@" in model.tokenizer else self._registry.get(model.tokenizer)
        )

    def tokenizer_for(self, name: str) -> Loaded:
        """The model's own tokenizer, for work that a stand-in must never do."""
        choice = self.choose(name)
        if choice.model and choice.stand_in_note:
            raise UnknownTokenizerError(f"{_why_missing(choice.model)} /count gives an estimate.")
        return choice.loaded

    def _choose(self, name: str) -> Choice:
        model = self.find(name)
        if loaded := self.own_tokenizer(model):
            if model.tokenizer_is_guessed:
                return Choice(loaded, model, f"Estimated with {loaded.ref}. {_why_missing(model)}", True, False)
            return Choice(loaded, model, own_template=self.is_configured(name))
        stand_in = self._stand_in or self._registry.resolve(None)
        return Choice(stand_in, model, f"Estimated with {stand_in.ref}. {_why_missing(model)}", own_template=False)

    def _overridden(self, model: Model) -> Model:
        override = self._overrides.get(model.name)
        return override.applied_to(model) if override else model

    def _unknown(self, name: str) -> str:
        from tokenyard.pricing import price_list

        configured = [model.name for model in self._configured.values()]
        return not_found("model", name, [*price_list.names_like(name[:_LONGEST_NAME]), *configured])

    def _choose_stand_in(self, ref: str | None) -> Loaded | None:
        if ref is None:
            return next(filter(None, map(self._registry.get, _STAND_INS)), None)
        with blaming("--stand-in"):
            return self._registry.resolve(ref)

    def _configure(self, name: str, table: object) -> None:
        where = f'{self._registry.config_path}: models."{name}"'
        config = read_model_config(table, where)
        if config.tokenizer is not None:
            with blaming(f"{where}.tokenizer"):
                self._registry.resolve(config.tokenizer)

        listed = _listed(config.based_on or name)
        if listed is None and config.based_on:
            raise ConfigError(f"{where}.based_on: {self._unknown(config.based_on)}")
        if listed is None and config.tokenizer is None:
            raise ConfigError(f"{where}: {self._unknown(name)} A new model needs `tokenizer` or `based_on`.")
        model = config.applied_to(replace(listed, name=name) if listed else Model(name=name))
        if model.price and not (config.input_price or (listed and listed.price)):
            raise ConfigError(
                f"{where}.input_price is missing. Give it beside the other prices, as 0 if input is free."
            )
        self._configured[name.lower()] = model
        if listed and not config.based_on and not _is_variant(name):
            self._overrides[listed.name] = config


def _is_variant(spelled: str) -> bool:
    """Whether a name picks one dated snapshot or one fine-tuning, rather than a model as a whole."""
    name = parse(spelled)
    return bool(name.snapshot) or spelled.count(":") > 1


def _listed(name: str) -> Model | None:
    from tokenyard.pricing import price_list

    return price_list.find(name) if len(name) <= _LONGEST_NAME else None


def _why_missing(model: Model) -> str:
    if model.tokenizer_is_guessed:
        return f"No tokenizer is published for {model.name}, and its nearest relative uses {model.tokenizer}."
    if model.tokenizer:
        return (
            f"{model.name} uses the public tokenizer {model.tokenizer}, which is not loaded. "
            f"Get it with `tokenyard pull {model.tokenizer}`."
        )
    return f"No public tokenizer is known for {model.name}. If you have it, name it in {CONFIG_FILE}."
