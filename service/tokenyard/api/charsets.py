"""The text of a `text/plain` body."""

import codecs
import re
from encodings import normalize_encoding
from encodings.aliases import aliases

from tokenyard.errors import InvalidRequestError
from tokenyard.store import quoted

# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {
    codecs.BOM_UTF8: "utf_8",
    codecs.BOM_UTF32_LE: "utf_32_le",
    codecs.BOM_UTF32_BE: "utf_32_be",
    codecs.BOM_UTF16_LE: "utf_16_le",
    codecs.BOM_UTF16_BE: "utf_16_be",
}
_CHARSET = re.compile(rb"""charset\s*=\s*["']?([^"';\s]+)""", re.IGNORECASE)
# Python also has codecs that are no character sets, some of them quadratic. UTF-7 can spell lone surrogates.
_CHARSETS = {name for name in aliases.values() if not name.endswith("_codec")} - {"rot_13", "utf_7"} | {"koi8_u"}


def decode_text(body: bytes, content_type: bytes) -> str:
    """Decodes by the BOM, which is no part of the text, or else by the declared charset, or else as UTF-8."""
    mark = next(filter(body.startswith, _MARKS), b"")
    charset = _MARKS.get(mark) or _declared_charset(content_type)
    try:
        return body[len(mark) :].decode(charset)
    except UnicodeDecodeError as error:
        raise InvalidRequestError(
            f"The body is not {charset.replace('_', '-').upper()} at byte {len(mark) + error.start}. "
            "Name its charset, as in `Content-Type: text/plain; charset=windows-1252`."
        ) from None
    except LookupError:
        raise _unknown(charset) from None


def _declared_charset(content_type: bytes) -> str:
    declared = _CHARSET.search(content_type)
    if not declared:
        return "utf_8"
    label = declared[1].decode("latin-1")
    name = normalize_encoding(label.lower())
    name = aliases.get(name, name)
    if name not in _CHARSETS:
        raise _unknown(label)
    return name


def _unknown(charset: str) -> InvalidRequestError:
    return InvalidRequestError(f"Unknown charset {quoted(charset)}. Send the text as UTF-8.")
