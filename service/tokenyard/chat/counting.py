"""Chooses how a model's requests and texts are counted."""

from functools import partial

from tokenyard.chat.conversation import Conversation
from tokenyard.chat.counters import claude
from tokenyard.chat.counters.gemini import count_gemini
from tokenyard.chat.counters.openai import count_openai, is_openai
from tokenyard.chat.counters.template import count_by_template
from tokenyard.chat.tally import Count, Tally
from tokenyard.errors import InvalidRequestError
from tokenyard.pricing import Choice
from tokenyard.store import quoted
from tokenyard.tokenizer import SpecialTokens, count_claude

_ROLES = ("system", "developer", "user", "assistant", "tool", "function")
# The APIs and hosts through which each maker's counts have been recorded.
_OWN_APIS = {"claude": ("anthropic-messages",), "gemini": ("gemini",), "openai": ("openai-chat", "openai-responses")}
_RECORDED_HOSTS = {"claude": ("",), "gemini": ("", "vertex"), "openai": ("", "azure")}


def text_counter(choice: Choice, *, add_special_tokens: bool = False, special_tokens: SpecialTokens = "text") -> Count:
    """Counts one text as the model does, with no message around it."""
    tokenizer, family = choice.loaded.tokenizer, choice.model.family if choice.model else ""
    if not tokenizer.has_ids and family.startswith("claude"):
        return partial(count_claude, tokenizer, frame_opens_word=claude.FORMATS.find(family).row.frame_opens_word)
    # Gemma's file begins each text with a token that Gemini does not bill.
    wraps = add_special_tokens and not family.startswith("gemini")
    return partial(tokenizer.count, add_special_tokens=wraps, special_tokens=special_tokens)


def count_conversation(conversation: Conversation, choice: Choice, max_chars: int, *, in_parts: bool = False) -> Tally:
    """`max_chars` limits a chat template's output. Without `in_parts`, only the sum of a template's parts is right."""
    if conversation.api == "openai-embeddings":
        return _count_embeddings(conversation, choice)
    family = choice.model.family if choice.model else ""
    maker = next((name for name in ("claude", "gemini") if family.startswith(name)), None)
    # A stand-in's template would be another model's.
    if maker is None and choice.loaded.chat_template and choice.stand_in_note is None:
        return count_by_template(conversation, choice, max_chars, in_parts=in_parts)
    _check_roles(conversation)
    try:
        if maker or is_openai(family):
            return _count_as_maker(conversation, choice, maker or "openai")
        tally = count_openai(conversation, "gpt-4o", text_counter(choice))
    except RecursionError:
        raise InvalidRequestError("A schema or a call's arguments nest too deeply. Flatten them.") from None
    model = choice.model
    cause = f"No chat format is known for {model.name}" if model else f"{choice.loaded.ref} has no chat template"
    tally.doubt(f"{cause}, so messages are counted as gpt-4o frames them.")
    tally.rule = "unknown"
    return tally


def _check_roles(conversation: Conversation) -> None:
    """Only a chat template may have roles of its own."""
    for index, message in enumerate(conversation.messages):
        if message.role not in _ROLES and (message.role or conversation.api == "openai-chat"):
            raise InvalidRequestError(f"`messages[{index}].role` is {quoted(message.role)}. Use {', '.join(_ROLES)}.")


def _count_as_maker(conversation: Conversation, choice: Choice, maker: str) -> Tally:
    assert choice.model is not None
    family, host, count = choice.model.family, choice.model.host, text_counter(choice)
    if maker == "claude":
        tally = claude.count_claude(conversation.with_system_apart(), family, count)
    elif maker == "gemini":
        tally = count_gemini(conversation.with_system_apart(), family, count, on_vertex=host == "vertex")
    else:
        tally = count_openai(conversation, family, count, snapshot=choice.model.snapshot)
    if any(tool.examples for tool in conversation.tools):
        tally.doubt("A tool's grammar, examples or output are counted as plain JSON.", is_measured=False)
    if conversation.api not in _OWN_APIS[maker]:
        tally.doubt(f"The request is counted as if it were rewritten for {_OWN_APIS[maker][0]}.")
    if host not in _RECORDED_HOSTS[maker]:
        tally.doubt(f"It is counted as the maker's own API counts it, which has not been checked for {host}.")
    return tally


def _count_embeddings(conversation: Conversation, choice: Choice) -> Tally:
    count = text_counter(choice, add_special_tokens=True)
    tally = Tally(conversation, "embeddings")
    tally.parts.messages = [count(each) if isinstance(each, str) else each for each in conversation.embedding_inputs]
    tally.is_published = True
    if choice.model and choice.model.family.startswith(("claude", "gemini")):
        tally.doubt("The inputs are counted as bare texts, which is unchecked for this model.", is_measured=False)
    return tally
