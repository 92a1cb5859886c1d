"""How many tokens a chat request takes, and every reason to doubt the figure."""

from msgspec import Struct

from tokenyard.chat.images import ASSUMED_SIZE, DEFAULT_RULE, Tiles, image_rule, image_size
from tokenyard.chat.messages import Chat
from tokenyard.chat.openai_chat import count_framed, framing_doubts, has_published_framing
from tokenyard.chat.templates import ignored_fields, render_chat
from tokenyard.pricing.models import Choice


class Tally(Struct):
    count: int
    doubts: list[str]

    @property
    def note(self) -> str | None:
        """Why the count is an estimate, if it is."""
        return " ".join(self.doubts) or None


def count_chat(chat: Chat, choice: Choice, max_chars: int) -> Tally:
    # A stand-in's template would be another model's.
    has_template = choice.loaded.chat_template is not None and choice.stand_in_note is None
    text = _by_template(chat, choice, max_chars) if has_template else _by_framing(chat, choice)
    images = _images(chat, choice.model.family if choice.model else "")
    return Tally(text.count + images.count, text.doubts + images.doubts)


def _by_template(chat: Chat, choice: Choice, max_chars: int) -> Tally:
    loaded = choice.loaded
    prompt = render_chat(loaded, chat, max_chars)
    doubts = [
        f"The chat template of {loaded.ref} leaves out `{field}`, so they are not counted."
        for field in ignored_fields(loaded, chat)
    ]
    return Tally(loaded.tokenizer.count(prompt, add_special_tokens=False, special_tokens="parse"), doubts)


def _by_framing(chat: Chat, choice: Choice) -> Tally:
    tokenizer, model = choice.loaded.tokenizer, choice.model
    doubts = [choice.stand_in_note] if choice.stand_in_note else []
    if not (model and has_published_framing(model.family)):
        cause = f"No chat format is known for {model.name}" if model else f"{choice.loaded.ref} has no chat template"
        doubts.append(f"{cause}, so messages are counted as gpt-4o frames them.")
    count = count_framed(chat, lambda text: tokenizer.count(text, add_special_tokens=False))
    return Tally(count, doubts + framing_doubts(chat))


def _images(chat: Chat, family: str) -> Tally:
    images = list(chat.images())
    if not images:
        return Tally(0, [])
    own_rule = image_rule(family)
    rule = own_rule or DEFAULT_RULE
    doubts = [f"Images are estimated from their size, by OpenAI's rule for {family if own_rule else 'gpt-4o'}."]
    count, unsized = 0, []
    for place, image in images:
        size = image_size(image)
        if size is None and not (image.detail == "low" and isinstance(rule, Tiles)):
            unsized.append(place)
        count += rule.tokens(*(size or ASSUMED_SIZE), image.detail or "auto")
    if unsized:
        doubts.append(
            f"Images of unknown size, such as `{unsized[0]}`, count as {ASSUMED_SIZE[0]}x{ASSUMED_SIZE[1]}: "
            "send a data URL, or give `width` and `height` beside `url`."
        )
    return Tally(count, doubts)
