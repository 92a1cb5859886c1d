"""Open models' chat templates, run as vLLM and transformers run them."""

from tokenyard.chat.templates.rendering import ignored_fields, render_chat, tool_as_json

__all__ = ["ignored_fields", "render_chat", "tool_as_json"]
