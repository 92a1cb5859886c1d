"""How many tokens a request to a language model takes: readers make a `Conversation`, and counters tally it."""

from tokenyard.chat.accuracy import Accuracy, Range, accuracy_of_request, accuracy_of_text
from tokenyard.chat.conversation import Api, Conversation, Json
from tokenyard.chat.counting import count_conversation, text_counter
from tokenyard.chat.readers import PROVIDER_FIELDS, api_of, body_with_only, model_in, read_body
from tokenyard.chat.strict_messages import Message, ToolChoice, read_strictly
from tokenyard.chat.tally import Parts, Tally

__all__ = [
    "PROVIDER_FIELDS",
    "Accuracy",
    "Api",
    "Conversation",
    "Json",
    "Message",
    "Parts",
    "Range",
    "Tally",
    "ToolChoice",
    "accuracy_of_request",
    "accuracy_of_text",
    "api_of",
    "body_with_only",
    "count_conversation",
    "model_in",
    "read_body",
    "read_strictly",
    "text_counter",
]
