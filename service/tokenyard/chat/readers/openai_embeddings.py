"""The body of OpenAI's embeddings API."""

from typing import Any

from tokenyard.chat.conversation import Conversation
from tokenyard.chat.readers.node import MalformedError, Node, fields

READ = fields("model input")
PASSED_OVER = fields("dimensions encoding_format user")


def read(body: Node, conversation: Conversation) -> None:
    body.expect_only(READ | PASSED_OVER)
    given: Any = body.value.get("input")
    inputs = [given] if isinstance(given, str) or _is_ids(given) else body.need("input", list)
    if not inputs:
        raise MalformedError("input", "is empty. Give at least one text.")
    for index, each in enumerate(inputs):
        if not (isinstance(each, str) or _is_ids(each)):
            raise MalformedError(f"input[{index}]", "is neither a string nor a list of token ids. Give one of those.")
    conversation.embedding_inputs = [each if isinstance(each, str) else len(each) for each in inputs]


def _is_ids(value: Any) -> bool:
    return isinstance(value, list) and set(map(type, value)) == {int}
