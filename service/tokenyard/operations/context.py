"""Everything that an operation needs besides its request."""

from dataclasses import dataclass
from typing import Self

from tokenyard.costs import Models
from tokenyard.errors import LimitError, UnknownTokenizerError
from tokenyard.settings import Settings
from tokenyard.store import Loaded, Registry, Store, blaming


@dataclass(frozen=True, slots=True)
class Context:
    """A reload makes a new one, and a request keeps the one it began with, so it never sees half of each."""

    registry: Registry
    models: Models
    settings: Settings

    @classmethod
    def open(cls, store: Store, settings: Settings, previous: Self | None = None) -> Self:
        registry = Registry(
            store,
            cache_mb=settings.cache_mb,
            default=settings.default_tokenizer,
            previous=previous.registry if previous else None,
        )
        if settings.stand_in is not None:
            with blaming("--stand-in"):
                registry.resolve(settings.stand_in)
        with blaming(str(registry.config_path)):
            models = Models(registry.config.models)
        for model, ref in models.tokenizer_refs().items():
            with blaming(f'{registry.config_path}: models."{model}".tokenizer'):
                registry.resolve(ref)
        return cls(registry, models, settings)

    def tokenizer_of(self, model_name: str) -> Loaded:
        """A model's own tokenizer, never a stand-in."""
        model = self.models.find(model_name)
        if model.tokenizer is None:
            raise UnknownTokenizerError(
                f"The tokenizer of {model.name} is not public, so its tokens are unknown. /count gives an estimate."
            )
        try:
            return self.registry.resolve(model.tokenizer)
        except UnknownTokenizerError:
            raise UnknownTokenizerError(
                f"{model.name} uses the tokenizer {model.tokenizer}, which is not loaded. "
                f"Get it with `tokenyard pull {model.tokenizer}` or `tokenyard add`."
            ) from None


def over_limit(what: str, amount: int, setting: str, limit: int) -> LimitError:
    """For example `over_limit("The number of texts", 10_001, "max_texts", 10_000)`."""
    flag = "--" + setting.replace("_", "-")
    return LimitError(
        f"{what} is {amount}, past the limit of {limit} ({setting}). Send less at a time, or raise the server's {flag}."
    )
