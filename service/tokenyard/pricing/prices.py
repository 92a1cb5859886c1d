"""What tokens cost, in Decimal.

genai-prices supplies the rates, but takes longer to apply them than we take to answer a request, so the arithmetic
is here. Tests hold it to theirs.
"""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from decimal import Decimal
from typing import Annotated

from msgspec import Meta, Struct

CURRENCY = "USD"
FREE = Decimal(0)
_MILLIONTH = Decimal("0.000001")

Amount = Annotated[str, Meta(description="A plain decimal, such as `0.00025`.")]


class Cost(Struct, gc=False):
    currency: str
    input: Amount
    output: Amount
    total: Annotated[str, Meta(description="Input and output, plus any fee that the provider charges per request.")]
    prices_from: str


class Tier(Struct, frozen=True, forbid_unknown_fields=True):
    above: Annotated[int, Meta(ge=0)]
    price: Decimal


class Rate(Struct, frozen=True, forbid_unknown_fields=True):
    """Dollars for a million tokens. A request whose input is above a tier pays that tier's price for all of them."""

    price: Decimal
    tiers: tuple[Tier, ...] = ()

    def at(self, input_tokens: int) -> Decimal:
        price = self.price
        for tier in self.tiers:
            if input_tokens > tier.above:
                price = tier.price
        return price


class Rates(Struct, frozen=True):
    input: Rate = Rate(FREE)
    output: Rate = Rate(FREE)
    cached_input: Rate | None = None  # None: as any other input.
    request_fee: Decimal = FREE


class Price(Struct, frozen=True):
    source: str
    rates: Rates
    changes: tuple[tuple[Callable[[datetime], bool], Rates], ...] = ()
    """Rates that hold from a date or at some hours. The last that applies wins."""

    def current_rates(self) -> Rates:
        if self.changes:
            now = datetime.now(UTC)
            for applies, rates in reversed(self.changes):
                if applies(now):
                    return rates
        return self.rates

    def cost(self, input_counts: Iterable[int], cached_tokens: int, output_tokens: int) -> Cost:
        """The cost of one request for each of `input_counts`, which include their cached tokens."""
        rates = self.current_rates()
        paid_in = paid_out = fees = FREE
        for count in input_counts:
            paid_in += rates.input.at(count) * (count - cached_tokens)
            if cached_tokens:
                paid_in += (rates.cached_input or rates.input).at(count) * cached_tokens
            if output_tokens:
                paid_out += rates.output.at(count) * output_tokens
            fees += rates.request_fee
        for_input = plain(paid_in * _MILLIONTH)
        if not (paid_out or fees):
            return Cost(CURRENCY, for_input, "0", for_input, self.source)
        total = (paid_in + paid_out) * _MILLIONTH + fees
        return Cost(CURRENCY, for_input, plain(paid_out * _MILLIONTH), plain(total), self.source)


def plain(amount: Decimal) -> str:
    """With no exponent and no trailing zeros."""
    if not amount:
        return "0"
    amount = amount.normalize()
    text = str(amount)  # Twice as fast as a format.
    return f"{amount:f}" if "E" in text else text
