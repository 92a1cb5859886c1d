"""The `[models]` tables of `tokenyard.toml`."""

from decimal import Decimal
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from tokenyard.errors import ConfigError
from tokenyard.pricing.model import Model
from tokenyard.pricing.prices import Price, Rate, Rates, Tier
from tokenyard.store import not_found
from tokenyard.store.names import CONFIG_FILE

_HIGHEST_PRICE = 10**9
_FINEST_PRICE = Decimal("1e-12")


class ModelConfig(Struct, frozen=True):
    based_on: str | None = None
    tokenizer: str | None = None
    context_window: Annotated[int, Meta(ge=1)] | None = None
    input_price: Rate | None = None
    output_price: Rate | None = None
    cached_input_price: Rate | None = None

    def applied_to(self, model: Model) -> Model:
        return replace(
            model,
            tokenizer=self.tokenizer or model.tokenizer,
            context_window=self.context_window or model.context_window,
            price=self._price_over(model.price),
        )

    def _price_over(self, listed: Price | None) -> Price | None:
        if not (self.input_price or self.output_price or self.cached_input_price):
            return listed
        if listed is None:
            return Price(CONFIG_FILE, self._rates_over(Rates()))
        changes = tuple((applies, self._rates_over(rates)) for applies, rates in listed.changes)
        return Price(f"{CONFIG_FILE} over {listed.source}", self._rates_over(listed.rates), changes)

    def _rates_over(self, rates: Rates) -> Rates:
        return replace(
            rates,
            input=self.input_price or rates.input,
            output=self.output_price or rates.output,
            cached_input=self.cached_input_price or rates.cached_input,
        )


def read_model_config(table: Any, where: str) -> ModelConfig:
    """`where` names the file and the table, for messages."""
    if not isinstance(table, dict):
        raise ConfigError(f"{where} must be a table, with keys such as `tokenizer` and `input_price`.")
    types = {field.name: field.type for field in msgspec.structs.fields(ModelConfig)}
    values: dict[str, Any] = {}
    for key, value in table.items():
        if key not in types:
            raise ConfigError(
                f"{where}: {not_found('key', key, types)} The keys are {', '.join(types)}. "
                'A name with a dot in it needs quotes: [models."gpt-4.1"].'
            )
        try:
            values[key] = _read_rate(value) if key.endswith("_price") else msgspec.convert(value, types[key])
        except (msgspec.ValidationError, ValueError) as error:
            raise ConfigError(f"{where}.{key}: {error}.") from None
    return ModelConfig(**values)


def _read_rate(value: Any) -> Rate:
    rate = msgspec.convert(value, Rate) if isinstance(value, dict) else Rate(msgspec.convert(value, Decimal))
    tiers = sorted(rate.tiers, key=lambda tier: tier.above)
    return Rate(_checked(rate.price), tuple(Tier(tier.above, _checked(tier.price)) for tier in tiers))


def _checked(price: Decimal) -> Decimal:
    if not price.is_finite() or not (price == 0 or _FINEST_PRICE <= price <= _HIGHEST_PRICE):
        raise ValueError(f"{price} is not a price. Give dollars for a million tokens, such as 2.5")
    return price
