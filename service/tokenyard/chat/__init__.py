"""How many tokens a chat request takes."""

from tokenyard.chat.counting import count_chat
from tokenyard.chat.messages import Chat, Message, ToolChoice
from tokenyard.chat.templates import render_chat

__all__ = ["Chat", "Message", "ToolChoice", "count_chat", "render_chat"]
