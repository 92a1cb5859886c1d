"""An open model's prompt is whatever its chat template writes, so it is counted whole."""

from msgspec.structs import replace

from tokenyard.chat.conversation import SYSTEM_ROLES, Conversation, Image
from tokenyard.chat.counters.images import add_openai_image
from tokenyard.chat.tally import Tally
from tokenyard.chat.templates import ignored_fields, render_chat, tool_as_json
from tokenyard.pricing import Choice


def count_by_template(conversation: Conversation, choice: Choice, max_chars: int, *, in_parts: bool) -> Tally:
    loaded = choice.loaded

    def count(text: str) -> int:
        return loaded.tokenizer.count(text, add_special_tokens=False, special_tokens="parse")

    tally = Tally(conversation, "template")
    tally.is_published = True
    total = count(render_chat(loaded, conversation, max_chars))
    if not choice.own_template:
        tally.doubt(f"The chat template of {loaded.ref} may not be this model's own.", is_measured=False)
    for field in ignored_fields(loaded, conversation):
        tally.doubt(f"The chat template of {loaded.ref} leaves out `{field}`, so they are not counted.")
    if conversation.output_schema:
        tally.doubt("The output schema is not counted: vLLM enforces it unseen, but other hosts add it to the prompt.")
        tally.is_measured = False

    parts = tally.parts
    if in_parts:
        if conversation.tools:
            tally.tool_texts = list(map(tool_as_json, conversation.tools))
            parts.tools = max(0, total - count(render_chat(loaded, replace(conversation, tools=[]), max_chars)))
        parts.system = sum(map(count, conversation.system))
        parts.messages = [sum(map(count, message.texts())) for message in conversation.messages]
        if not conversation.system and conversation.messages[0].role in SYSTEM_ROLES:
            parts.system, parts.messages[0] = parts.messages[0], 0
    parts.framing = total - parts.total()

    for index, message in enumerate(conversation.messages):
        for image in (block for block in message.blocks if isinstance(block, Image)):
            parts.messages[index] += add_openai_image(image, "gpt-4o", tally)
            tally.doubt("Images are counted by OpenAI's rule for gpt-4o.", is_measured=False)
    return tally
