"""Models, their prices, and how many tokens a chat request takes."""

from tokenyard.costs.chat import count_chat
from tokenyard.costs.messages import Chat, Message, ToolChoice
from tokenyard.costs.model import Model
from tokenyard.costs.models import Choice, Models
from tokenyard.costs.prices import CURRENCY, Cost, Price, Rates, plain
from tokenyard.costs.templates import render_chat

__all__ = [
    "CURRENCY",
    "Chat",
    "Choice",
    "Cost",
    "Message",
    "Model",
    "Models",
    "Price",
    "Rates",
    "ToolChoice",
    "count_chat",
    "plain",
    "render_chat",
]
