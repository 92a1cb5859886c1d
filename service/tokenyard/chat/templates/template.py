"""One chat template, compiled, with what its source tells of the messages that it takes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache

from jinja2 import nodes

from tokenyard.chat.templates import sandbox
from tokenyard.chat.templates.content_format import takes_parts
from tokenyard.errors import ChatTemplateError, LimitError
from tokenyard.store import Loaded


class Template:
    def __init__(self, source: str) -> None:
        tree = sandbox.parse(source)
        self.takes_parts = takes_parts(tree)
        self.knows_developer = '"developer"' in source or "'developer'" in source
        texts = [node.data for node in tree.find_all(nodes.TemplateData)]
        texts += [node.value for node in tree.find_all(nodes.Const) if isinstance(node.value, str)]
        self.literals = "\0".join(dict.fromkeys(texts))
        """All the text that the template itself holds."""
        self.compiled = sandbox.compile_tree(tree)


_compile = lru_cache(maxsize=256)(Template)


def choose_template(loaded: Loaded, *, has_tools: bool) -> Template:
    sources = loaded.chat_template.templates if loaded.chat_template else {}
    source = sources.get("tool_use" if has_tools and "tool_use" in sources else "default")
    if source is None:
        others = f", only {', '.join(sources)}" if sources else ""
        raise ChatTemplateError(
            f"{loaded.ref} has no default chat template{others}. Add the model's whole folder, or pull it with `hf:`."
        )
    with blaming_template(loaded):
        return _compile(source)


@contextmanager
def blaming_template(loaded: Loaded) -> Iterator[None]:
    try:
        yield
    except (LimitError, MemoryError):
        raise
    except Exception as error:  # A template is a program, and can fail in any way that Python can.
        cause = str(error) or type(error).__name__
        raise ChatTemplateError(f"The chat template of {loaded.ref} failed on these `messages`: {cause}") from None
