"""Runs a chat template with no tokenizer or server behind it."""

from tokenyard.chat import api_of, read_body
from tokenyard.chat.templates import chat_request, find_omissions, render_chat
from tokenyard.formats import ChatTemplate

SPECIAL_TOKENS = {"bos_token": "<s>", "eos_token": "</s>"}
MAX_CHARS = 1_000_000


class TemplateOnly:
    """As much of a stored version as rendering reads. `sources` is one template, or several by name."""

    ref = "t@1"

    def __init__(self, sources):
        self.chat_template = ChatTemplate({"default": sources} if isinstance(sources, str) else sources, SPECIAL_TOKENS)


def request_in(body):
    return chat_request(read_body(body, api_of(body, "")))


def rendered(sources, max_chars=MAX_CHARS, **body):
    return render_chat(TemplateOnly(sources), request_in(body), max_chars).text


def left_out(sources, **body):
    """Each as `(field, message, is_whole)`."""
    request = request_in(body)
    return find_omissions(request, render_chat(TemplateOnly(sources), request, MAX_CHARS), MAX_CHARS)


def said(role, content, **fields):
    return {"role": role, "content": content, **fields}


def text_parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def call(arguments, name="get_rain"):
    return {"id": "call00001", "function": {"arguments": arguments, "name": name}, "type": "function"}
