"""Users' bytes as text. Bodies, files and settings are all decoded here, so that they agree on what a text is."""

import codecs
import re
from collections.abc import Iterable, Iterator
from encodings import normalize_encoding
from encodings.aliases import aliases
from itertools import chain

from tokenyard.errors import InvalidRequestError

BOM = "\ufeff"
# UTF-32's little-endian mark starts with UTF-16's, so it comes first.
_MARKS = {BOM.encode(charset): charset for charset in ("utf-8", "utf-32-le", "utf-32-be", "utf-16-le", "utf-16-be")}
# Python also has codecs that are no character sets, some of them quadratic. UTF-7 can spell lone surrogates.
_CHARSETS = {name for name in aliases.values() if not name.endswith("_codec")} - {"rot_13", "utf_7"} | {"koi8_u"}
_SAMPLE_BYTES = 8192
_CONTROL = re.compile(r"[\x00-\x08\x0e-\x19]")
_NEVER_IN_TEXT = re.compile(r"[\x00-\x08\x0e-\x1a\ufffd]")
_SURROGATE = re.compile("[\ud800-\udfff]")


class UnknownCharsetError(InvalidRequestError):
    pass


class NotTextError(InvalidRequestError):
    """Its message is a clause, such as "is not UTF-8: ...". The caller adds the subject and the way out."""

    def __init__(self, clause: str, offset: int | None = None) -> None:
        super().__init__(clause)
        self.offset = offset
        """Of the first byte that is not valid, if one is to blame."""


class BinaryError(NotTextError):
    """The bytes are not text in any charset."""


def charset_named(label: str) -> str:
    """Python's name for a charset that a user has named."""
    name = normalize_encoding(label.lower()) if label.isascii() else ""
    name = aliases.get(name, name).removesuffix("_sig")  # A byte-order mark is always taken off.
    try:
        if name in _CHARSETS:
            return codecs.lookup(name).name
    except LookupError:  # Some exist only on Windows.
        pass
    raise UnknownCharsetError(f"Unknown charset {label[:100]!r}. Use a name such as utf-8, utf-16 or windows-1252.")


def marked_charset(data: bytes) -> str | None:
    """The charset that a byte-order mark at the start names."""
    return next((charset for mark, charset in _MARKS.items() if data.startswith(mark)), None)


def file_charset(start: bytes, declared: str | None = None) -> str:
    """The charset of a file that starts so: by its mark, or as declared, or by its zeros. Raises BinaryError."""
    if marked := marked_charset(start):
        return marked
    if declared and declared.startswith(("utf-16", "utf-32")):
        return declared
    sample = start[:_SAMPLE_BYTES]
    guessed = _guess_charset(sample)
    if guessed != "utf-8":
        return guessed
    # Some binary files have no early NUL. Text in an old charset is not UTF-8 either, but has no control codes.
    text = codecs.getincrementaldecoder("utf-8")("replace").decode(sample)
    if "\ufffd" in text and (text.startswith("%PDF-") or len(_CONTROL.findall(text)) > len(text) / 50):
        raise BinaryError("is not text: it has binary data")
    return declared or guessed


def decode(data: bytes, charset: str = "utf-8") -> str:
    """Decodes by the byte-order mark, which is no part of the text, or else by `charset`."""
    return "".join(decode_blocks([data], charset))


def decode_blocks(blocks: Iterable[bytes], charset: str | None = None) -> Iterator[str]:
    """As `decode`, a block at a time. With no mark and no `charset`, the first block tells which Unicode form it is."""
    blocks = iter(blocks)
    first = next(blocks, b"")
    marked = marked_charset(first)
    charset = marked or charset or _guess_charset(first[:_SAMPLE_BYTES])
    if charset in ("utf-16", "utf-32"):
        charset += "-le"  # Without a mark, as Windows writes it.
    position = len(BOM.encode(marked)) if marked else 0
    decoder = codecs.getincrementaldecoder(charset)()
    line = 1
    for block in chain([first[position:]], blocks, [None]):
        position += len(block or b"")
        try:
            text = decoder.decode(block or b"", final=block is None)
        except UnicodeDecodeError as error:
            line += error.object[: error.start].decode(charset, "replace").count("\n")
            offset = position - len(error.object) + error.start
            raise NotTextError(
                f"is not {charset.upper()}: line {line} has the byte 0x{error.object[error.start]:02X} "
                f"(at byte {offset}: {error.reason})",
                offset,
            ) from None
        except (UnicodeError, RuntimeError):  # The ISO-2022 codecs raise these at some escapes.
            raise NotTextError(f"is not {charset.upper()}: it has an escape sequence that is not valid") from None
        line += text.count("\n")
        if text:
            yield text


def well_formed(text: str) -> str:
    """With U+FFFD for each lone surrogate, which JSON and Python can spell but no charset can."""
    return text if text.isascii() else _SURROGATE.sub("\ufffd", text)


def _guess_charset(sample: bytes) -> str:
    zeros = sample.count(0)
    if not zeros or (zeros < len(sample) / 4 and _reads_as_text(sample.replace(b"\0", b""), "utf-8")):
        return "utf-8"
    # Unmarked UTF-16 and UTF-32 would pass for UTF-8. Their zeros are the high bytes of spaces and Latin letters.
    order = "le" if sample[1::2].count(0) > sample[::2].count(0) else "be"
    for charset in (f"utf-32-{order}", f"utf-16-{order}"):
        if zeros > len(sample) / 20 and _reads_as_text(sample, charset):
            return charset
    raise BinaryError("is not text: it has NUL bytes")


def _reads_as_text(sample: bytes, charset: str) -> bool:
    text = codecs.getincrementaldecoder(charset)("replace").decode(sample)
    return (" " in text or "\n" in text) and not _NEVER_IN_TEXT.search(text)
