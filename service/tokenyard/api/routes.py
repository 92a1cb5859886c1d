"""Every operation that the service offers."""

from tokenyard.api.route import Route
from tokenyard.operations.decode import decode
from tokenyard.operations.encode import encode
from tokenyard.operations.explain import explain
from tokenyard.operations.tokenizers import describe_tokenizer, list_tokenizers
from tokenyard.operations.vocab import list_vocab

ROUTES = [
    Route("POST", "/encode", encode, "Tokens", example={"text": "Hello, world!", "include": ["tokens"]}),
    Route("POST", "/decode", decode, "Tokens", example={"ids": [72, 101]}),
    Route("POST", "/explain", explain, "Tokens", example={"text": "Tokenization"}),
    Route("GET", "/tokenizers", list_tokenizers, "Catalogue"),
    Route("GET", "/tokenizers/{ref}", describe_tokenizer, "Catalogue"),
    Route("GET", "/tokenizers/{ref}/vocab", list_vocab, "Catalogue"),
]
