"""Models, their prices, and how many tokens a chat request takes."""

from tokenyard.costs.model import Model
from tokenyard.costs.models import Choice, Models
from tokenyard.costs.prices import Cost, Price, Rate, Rates

__all__ = ["Choice", "Cost", "Model", "Models", "Price", "Rate", "Rates"]
