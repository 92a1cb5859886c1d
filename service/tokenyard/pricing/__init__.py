"""Language models: their names, limits and prices."""

from tokenyard.pricing.model import Model
from tokenyard.pricing.models import Choice, Models
from tokenyard.pricing.prices import CURRENCY, Cost, ItemizedCost, Price, Rates, plain

__all__ = ["CURRENCY", "Choice", "Cost", "ItemizedCost", "Model", "Models", "Price", "Rates", "plain"]
