from tokenyard.chat import Message, render_chat

__all__ = ["Message", "render_chat"]
