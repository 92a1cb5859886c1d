"""The decoders of `tokenizer.json`, each from a list of tokens to a list of texts."""

from collections.abc import Callable
from functools import partial, reduce
from itertools import groupby
from typing import assert_never

from tokenyard import spec
from tokenyard.formats.spelling import BYTE_PIECES, unspell
from tokenyard.tokenizer.regexes import Regex

Step = Callable[[list[str]], list[str]]

_CLEANUPS = [(f" {ending}", ending) for ending in ".?!,"]
_CLEANUPS += [(" ' ", "'"), (" n't", "n't"), (" 'm", "'m"), (" do not", " don't")]
_CLEANUPS += [(f" {ending}", ending) for ending in ("'s", "'ve", "'re")]
BYTE_TOKENS = {piece.decode(): byte for piece, byte in BYTE_PIECES.items()}
BYTE_TOKENS |= {piece.lower(): byte for piece, byte in BYTE_TOKENS.items()}


class Chain:
    """Decoders, one after another."""

    def __init__(self, decoders: tuple[spec.Decoder, ...]) -> None:
        self._decoders, self._steps = decoders, [_step(decoder) for decoder in decoders]

    def __reduce__(self) -> tuple[object, ...]:
        return Chain, (self._decoders,)  # Lambdas cannot be pickled.

    def __call__(self, tokens: list[str]) -> list[str]:
        return reduce(lambda texts, step: step(texts), self._steps, tokens)


def _step(decoder: spec.Decoder) -> Step:
    match decoder:
        case spec.ByteLevel():
            return lambda tokens: [b"".join(map(byte_level_bytes, tokens)).decode(errors="replace")]
        case spec.Fuse():
            return lambda tokens: ["".join(tokens)]
        case spec.ByteFallback():
            return _join_bytes
        case spec.Replace(pattern=spec.Pattern(string=str(old))):
            return lambda tokens: [token.replace(old, decoder.content) for token in tokens]
        case spec.Replace():
            pattern = Regex(decoder.pattern.regex or "")
            return lambda tokens: [_substitute(pattern, decoder.content, token) for token in tokens]
        case spec.StripDecoder():
            return lambda tokens: [_strip(decoder, token) for token in tokens]
        case spec.Metaspace():
            return partial(_unmark_spaces, decoder)
        case spec.WordPieceDecoder():
            return partial(_join_word_pieces, decoder)
        case spec.BPEDecoder():
            return partial(_end_words, decoder.suffix)
        case _:
            assert_never(decoder)


def byte_level_bytes(token: str) -> bytes:
    return unspell(token) or token.encode()


def _join_bytes(tokens: list[str]) -> list[str]:
    texts: list[str] = []
    for are_bytes, run in groupby(tokens, BYTE_TOKENS.__contains__):
        if not are_bytes:
            texts += run
            continue
        data = bytes(map(BYTE_TOKENS.__getitem__, run))
        try:
            texts.append(data.decode())
        except UnicodeDecodeError:
            texts += "\ufffd" * len(data)
    return texts


def _substitute(pattern: Regex, content: str, token: str) -> str:
    edges = [0, *(edge for span in pattern.spans(token) for edge in span), len(token)]
    return content.join(token[start:end] for start, end in zip(edges[::2], edges[1::2], strict=True))


def _strip(options: spec.StripDecoder, token: str) -> str:
    token = token[: options.start].lstrip(options.content) + token[options.start :]
    kept = max(len(token) - options.stop, 0)
    return token[:kept] + token[kept:].rstrip(options.content)


def _unmark_spaces(options: spec.Metaspace, tokens: list[str]) -> list[str]:
    texts = [token.replace(options.replacement, " ") for token in tokens]
    if tokens and options.prepend_scheme != "never":
        texts[0] = tokens[0].replace(options.replacement, "")
    return texts


def _join_word_pieces(options: spec.WordPieceDecoder, tokens: list[str]) -> list[str]:
    prefix = options.prefix
    texts = tokens[:1] + [token[len(prefix) :] if token.startswith(prefix) else f" {token}" for token in tokens[1:]]
    for old, new in _CLEANUPS if options.cleanup else ():
        texts = [text.replace(old, new) for text in texts]
    return texts


def _end_words(suffix: str, tokens: list[str]) -> list[str]:
    return [token.replace(suffix, " ") for token in tokens[:-1]] + [token.replace(suffix, "") for token in tokens[-1:]]
