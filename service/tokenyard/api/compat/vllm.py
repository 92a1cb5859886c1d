"""vLLM's tokenization routes, with its names, defaults and errors, so that its clients work unchanged."""

from http import HTTPStatus
from typing import Annotated, Any

from msgspec import Meta, Raw, Struct

from tokenyard.api.problems import Problem
from tokenyard.api.route import Dialect, Route
from tokenyard.chat import Message, render_chat
from tokenyard.chat.conversation import Image
from tokenyard.errors import InvalidRequestError
from tokenyard.operations.context import Context, over_limit
from tokenyard.operations.conversations import read_messages
from tokenyard.operations.decode import check_text_size
from tokenyard.operations.encode import Ids
from tokenyard.operations.requests import Request, utf8_size
from tokenyard.operations.tokenizer_config import max_length, tokenizer_config
from tokenyard.store import Loaded

# vLLM's clients expect a number here even when no limit is known.
_NO_KNOWN_LIMIT = 2**31 - 1


class VllmRequest(Request, kw_only=True, forbid_unknown_fields=False):
    """Unknown fields are ignored, as vLLM ignores them."""

    model: Annotated[
        str | None, Meta(description="A model, a tokenizer, or the hub repository that one was pulled from.")
    ] = None


class TokenizeRequest(VllmRequest, kw_only=True):
    prompt: str | None = None
    messages: list[Message] | None = None
    tools: list[dict[str, Any]] | None = None
    add_special_tokens: Annotated[
        bool | None, Meta(description="By default true for `prompt`, and false for a chat.")
    ] = None
    add_generation_prompt: bool = True
    continue_final_message: bool = False
    chat_template: Annotated[str | None, Meta(description="Refused: templates come only from the store.")] = None
    chat_template_kwargs: dict[str, Any] | None = None
    return_token_strs: bool | None = False


class TokenizeResponse(Struct):
    count: int
    max_model_len: int
    tokens: Ids
    token_strs: list[str] | None


class DetokenizeRequest(VllmRequest, kw_only=True):
    tokens: list[int]


class DetokenizeResponse(Struct):
    prompt: str


class ErrorInfo(Struct):
    message: str
    type: str
    param: str | None
    code: int


class ErrorResponse(Struct):
    error: ErrorInfo


def tokenize(request: TokenizeRequest, context: Context, ref: str | None = None) -> TokenizeResponse:
    """vLLM's /tokenize.

    Takes a `prompt`, or `messages` for the tokenizer's chat template. Special tokens in the text are parsed.
    """
    loaded, context_window = _resolve(request.model, ref, context)
    loaded.tokenizer.require_ids()
    text = _render(request, loaded, context) if request.prompt is None else request.prompt
    size, limit = utf8_size((text,)), context.settings.max_include_bytes
    if request.return_token_strs and size > limit:
        raise over_limit("The size of a text with `return_token_strs`", size, "max_include_bytes", limit)
    wrap = request.prompt is not None if request.add_special_tokens is None else request.add_special_tokens
    encoding = loaded.tokenizer.encode(text, add_special_tokens=wrap, special_tokens="parse")
    loaded.usage.record(len(encoding), size)
    return TokenizeResponse(
        count=len(encoding),
        max_model_len=context_window or max_length(loaded) or _NO_KNOWN_LIMIT,
        tokens=Raw(encoding.ids_json()),
        token_strs=encoding.tokens if request.return_token_strs else None,
    )


def detokenize(request: DetokenizeRequest, context: Context, ref: str | None = None) -> DetokenizeResponse:
    """vLLM's /detokenize.

    Special tokens are kept in the text.
    """
    loaded, _ = _resolve(request.model, ref, context)
    check_text_size([request.tokens], loaded.tokenizer, context.settings.max_work_bytes)
    return DetokenizeResponse(loaded.tokenizer.decode(request.tokens, skip_special_tokens=False))


def tokenizer_info(request: VllmRequest, context: Context, ref: str | None = None) -> dict[str, Any]:
    """vLLM's /tokenizer_info.

    The fields of the tokenizer's `tokenizer_config.json`, with its special tokens and its chat template.
    """
    return tokenizer_config(_resolve(request.model, ref, context)[0])


def error_body(problem: Problem) -> ErrorResponse:
    kind = HTTPStatus(problem.status).name.title().replace("_", "").removesuffix("Error") + "Error"
    return ErrorResponse(ErrorInfo(problem.detail, kind, None, problem.status))


def _resolve(model: str | None, ref: str | None, context: Context) -> tuple[Loaded, int | None]:
    """The tokenizer, and the model's context window if a model was named."""
    registry, models = context.registry, context.models
    if ref is not None or not model:
        return registry.resolve(ref), None
    if not models.is_configured(model):
        if registry.get(model.partition("@")[0]):
            return registry.resolve(model), None
        # vLLM serves a model under the name of its repository.
        for loaded in registry.latest.values():
            if loaded.manifest.source.partition("@")[0] == f"hf:{model}":
                return loaded, None
    known = models.choose(model).model
    return models.tokenizer_for(model), known.context_window if known else None


def _render(request: TokenizeRequest, loaded: Loaded, context: Context) -> str:
    if request.messages is None:
        raise InvalidRequestError("Give `prompt` (a string) or `messages` (a chat).")
    if request.chat_template is not None:
        raise InvalidRequestError("`chat_template` is not accepted in a request. Add it to the tokenizer's folder.")
    if request.continue_final_message and request.add_generation_prompt:
        raise InvalidRequestError("With `continue_final_message`, set `add_generation_prompt` to false.")
    chat = read_messages(request.messages, request.tools, None, context)
    for image in (block for block in chat.blocks() if isinstance(block, Image)):
        raise InvalidRequestError(f"`{image.path}` is an image, whose ids need the model. /count gives an estimate.")
    return render_chat(
        loaded,
        chat,
        context.settings.max_work_bytes,
        add_generation_prompt=request.add_generation_prompt,
        continue_final_message=request.continue_final_message,
        variables=request.chat_template_kwargs,
    )


_DIALECT = Dialect(error_body)

ROUTES = [
    route
    for prefix in ("", "/t/{ref}")
    for route in (
        Route("POST", f"{prefix}/tokenize", tokenize, "vLLM", {"prompt": "Hello, world!"}, _DIALECT),
        Route("POST", f"{prefix}/detokenize", detokenize, "vLLM", {"tokens": [72, 101]}, _DIALECT),
        Route("GET", f"{prefix}/tokenizer_info", tokenizer_info, "vLLM", None, _DIALECT),
    )
]
