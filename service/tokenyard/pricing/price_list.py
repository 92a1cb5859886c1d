"""The models of genai-prices, from the data in its package. Importing this takes half a second.

Its own look-up takes `claude-opus-4-10` for `claude-opus-4-1` and remembers every miss for ever, so names are
resolved here: a name must be one that the list spells out, with at most a snapshot's suffix after it.
"""

import heapq
import re
from collections.abc import Iterator
from decimal import Decimal
from functools import cache

from genai_prices import __version__, types
from genai_prices.data import providers
from msgspec.structs import replace

from tokenyard.pricing.model import Model
from tokenyard.pricing.names import parse
from tokenyard.pricing.prices import STANDARD_TIERS, Price, Rate, Rates, ServiceTierRates, Tier
from tokenyard.pricing.tokenizers import tokenizer_of

_PROVIDERS = {provider.id: provider for provider in providers}
# What LiteLLM and OpenRouter call them.
_PROVIDER_ALIASES = {
    "bedrock": "aws",
    "fireworks_ai": "fireworks",
    "gemini": "google",
    "mistralai": "mistral",
    "together_ai": "together",
    "vertex_ai": "google",
    "vertex": "google",
    "xai": "x-ai",
}
_FINE_TUNED = "ft:"
_REGION_AND_MAKER = re.compile(r"^([a-z-]+\.)+(?=[a-z])")  # Bedrock's `us.anthropic.`
_SNAPSHOT = re.compile(
    r"(-preview|-exp)?([-@](\d{4}-\d\d-\d\d|20\d{6}|\d\d-(20)?\d\d|(?!20)\d{4}|00\d|latest))?(-v\d(:\d)?)?$"
)
_SHORTLIST = 20
_SERVICE_TIER_SETTINGS = ("service_tier", "processing", "speed")


def find(name: str) -> Model | None:
    provider, ref = _split_provider(name.lower())
    if ref.startswith(_FINE_TUNED):
        return _fine_tuned(provider, ref)
    info = provider.find_model(ref, all_providers=providers)
    if info is None or not _forms(ref) & _spellings(info):
        # A few entries do not answer to their own id.
        info = next((info for info in provider.models if info.id.lower() == ref), None)
    return None if info is None else _named(_model(provider, info), name)


@cache
def all_models() -> list[Model]:
    models = (_model(provider, info) for provider in providers for info in provider.models if not _is_pattern(info))
    return [_named(model, model.name) for model in models]


def names_like(name: str) -> list[str]:
    """A few names that share much with an unknown one. Comparing it closely with all would hold up other requests."""
    provider, ref = _split_provider(name.lower())
    if ref != name.lower():
        names = [f"{provider.id}/{info.id}" for info in provider.models if not _is_pattern(info)]
    else:
        names = [model.name for model in all_models() if "/" not in model.name or model.family == ref]
    pairs = {ref[start : start + 2] for start in range(len(ref) - 1)}
    return heapq.nlargest(_SHORTLIST, names, lambda known: (sum(map(known.lower().__contains__, pairs)), -len(known)))


def _split_provider(name: str) -> tuple[types.Provider, str]:
    prefix, slash, rest = name.partition("/")
    named = _PROVIDERS.get(_PROVIDER_ALIASES.get(prefix, prefix)) if slash else None
    return (named, rest) if named else (_maker(name), name)


def _maker(name: str) -> types.Provider:
    """Whose prices a name without a provider gets. No provider claims OpenAI's embeddings and `ft:` ids."""
    claims = (provider for provider in providers if provider.model_match and provider.model_match.is_match(name))
    return next(claims, _PROVIDERS["openai"])


def _fine_tuned(provider: types.Provider, ref: str) -> Model | None:
    """`ft:<base>:<organization>:<suffix>:<id>` has its base's tokenizer and window, and its own price or none."""
    base_name = ref.split(":")[1]
    base = find(base_name)
    if base is None:
        return None
    info = provider.find_model(ref)
    price = _price(provider, info) if info else None
    return replace(base, name=_FINE_TUNED + base_name, price=price)


def _is_pattern(info: types.ModelInfo) -> bool:
    """Whether an entry prices a model's fine-tunings, rather than naming a model."""
    return info.id.startswith(_FINE_TUNED) or info.id.endswith(".ft-")


def _spellings(info: types.ModelInfo) -> set[str]:
    return {form for text in (info.id, *_literals(info.match)) for form in _forms(text.lower())}


def _forms(name: str) -> set[str]:
    bare = _REGION_AND_MAKER.sub("", name)
    return {bare, _SNAPSHOT.sub("", bare)}


def _literals(clause: types.MatchLogic) -> Iterator[str]:
    match clause:
        case types.ClauseOr(clauses) | types.ClauseAnd(clauses):
            for inner in clauses:
                yield from _literals(inner)
        case types.ClauseEquals(text) | types.ClauseStartsWith(text):
            yield text
        case types.ClauseContains(text) | types.ClauseEndsWith(text):
            yield text


def _named(model: Model, spelled: str) -> Model:
    name = parse(spelled)
    tokenizer, guessed = tokenizer_of(name.dated)
    return replace(
        model,
        family=name.family,
        snapshot=name.snapshot,
        host=name.host,
        tokenizer=tokenizer,
        tokenizer_is_guessed=guessed,
    )


def _model(provider: types.Provider, info: types.ModelInfo) -> Model:
    return Model(
        name=info.id if "/" not in info.id and _maker(info.id.lower()) is provider else f"{provider.id}/{info.id}",
        price=_price(provider, info),
        context_window=info.context_window,
    )


def _price(provider: types.Provider, info: types.ModelInfo) -> Price | None:
    periods = info.prices if isinstance(info.prices, list) else [types.ConditionalPrice(prices=info.prices)]
    if not periods or not all(_goes_by_tokens(period.prices) for period in periods):
        return None
    usual = next((period for period in reversed(periods) if period.constraint is None), periods[0])
    later = periods[periods.index(usual) :]
    # The service tiers of a model's maker do not hold at a host that borrows its prices.
    variants = info.price_variants if any(info is own for own in provider.models) else None
    return Price(
        f"genai-prices {__version__}, {provider.id}/{info.id}",
        Rates.of(_by_key(usual.prices)),
        tuple((period.constraint.active, Rates.of(_by_key(period.prices))) for period in later if period.constraint),
        tuple(_service_tiers(variants or [])),
    )


def _goes_by_tokens(prices: types.ModelPrice) -> bool:
    """False for a model billed by the minute or the page, whose text would otherwise look free."""
    return not vars(prices) or any((prices.input_mtok, prices.output_mtok, prices.requests_kcount))


def _service_tiers(variants: list[types.PriceVariant]) -> Iterator[ServiceTierRates]:
    for variant in variants:
        (setting, name), *others = variant.when.items()
        if setting in _SERVICE_TIER_SETTINGS and not others and name not in STANDARD_TIERS:
            applies = variant.constraint.active if variant.constraint else None
            yield ServiceTierRates(name, _by_key(variant.prices), applies)


def _by_key(prices: types.ModelPrice) -> dict[str, Rate]:
    return {key: _rate(price) for key, price in vars(prices).items() if price is not None}


def _rate(price: Decimal | types.TieredPrices) -> Rate:
    if isinstance(price, types.TieredPrices):
        return Rate(price.base, tuple(Tier(tier.start, tier.price) for tier in price.tiers))
    return Rate(price)
