"""Every operation that the service offers."""

from tokenyard.api.compat import anthropic, gemini, openai, vllm
from tokenyard.api.route import Route
from tokenyard.operations.chunk import chunk
from tokenyard.operations.compare import compare
from tokenyard.operations.count import count
from tokenyard.operations.decode import decode
from tokenyard.operations.encode import encode
from tokenyard.operations.explain import explain
from tokenyard.operations.models import list_models
from tokenyard.operations.price import price
from tokenyard.operations.tokenizers import describe_tokenizer, list_tokenizers
from tokenyard.operations.truncate import truncate
from tokenyard.operations.vocab import list_vocab

ROUTES = [
    Route("POST", "/encode", encode, "Tokens", example={"text": "Hello, world!", "include": ["tokens"]}),
    Route("POST", "/decode", decode, "Tokens", example={"ids": [72, 101]}),
    Route("POST", "/explain", explain, "Tokens", example={"text": "Tokenization"}),
    Route("POST", "/count", count, "Budgets", example={"text": "Hello, world!", "model": "gpt-4o"}),
    Route("POST", "/compare", compare, "Budgets", example={"text": "Hello, world!"}),
    Route(
        "POST",
        "/price",
        price,
        "Budgets",
        example={"model": "gpt-4o", "usage": {"prompt_tokens": 1200, "completion_tokens": 300}},
    ),
    Route("POST", "/truncate", truncate, "Budgets", example={"text": "One. Two. Three.", "max_tokens": 4}),
    Route("POST", "/chunk", chunk, "Budgets", example={"text": "One. Two. Three.", "max_tokens": 4}),
    Route("GET", "/tokenizers", list_tokenizers, "Catalogue"),
    Route("GET", "/tokenizers/{ref}", describe_tokenizer, "Catalogue"),
    Route("GET", "/tokenizers/{ref}/vocab", list_vocab, "Catalogue"),
    Route("GET", "/models", list_models, "Catalogue"),
    *anthropic.ROUTES,
    *openai.ROUTES,
    *gemini.ROUTES,
    *vllm.ROUTES,
]
