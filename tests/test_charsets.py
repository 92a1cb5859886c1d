import pytest

from tests.support.server import run_cli
from tests.support.stores import words_json
from tokenyard import Store
from tokenyard.charsets import BinaryError, NotTextError, UnknownCharsetError, charset_named, decode, decode_blocks
from tokenyard.formats import Source

TEXT = "A naïve line, 語 and 🙂.\r\nAnother line.\n"
UNICODE = ["utf-8", "utf-16-le", "utf-16-be", "utf-32-le", "utf-32-be"]


@pytest.mark.parametrize("charset", UNICODE)
def test_a_mark_wins_and_is_no_part_of_the_text(charset):
    assert decode(("\ufeff" + TEXT).encode(charset), "latin-1") == TEXT


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize("charset", UNICODE)
def test_a_files_charset_is_told_however_its_blocks_fall(charset, mark):
    data = (mark + TEXT * 3).encode(charset)
    assert "".join(decode_blocks([data[:101], *(bytes([byte]) for byte in data[101:])])) == TEXT * 3


def test_a_bad_byte_is_placed():
    with pytest.raises(
        NotTextError, match=r"is not UTF-8: line 3 has the byte 0xE9 \(at byte 10: invalid cont"
    ) as caught:
        list(decode_blocks([b"\xef\xbb\xbfa\nb", b"\ncaf\xe9 noir"]))
    assert caught.value.offset == 10
    with pytest.raises(BinaryError):
        list(decode_blocks([b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1"]))
    with pytest.raises(NotTextError):
        decode(b"\x1b.J\x1bNA", charset_named("iso-2022-jp-2"))


def test_pythons_name_for_marked_utf_8_is_taken():
    assert charset_named("utf-8-sig") == "utf-8"


@pytest.mark.parametrize("label", ["utf-7", "base64", "rot13", "mbcs", "nothing", "\0", "é"])
def test_only_charsets_can_be_named(label):
    with pytest.raises(UnknownCharsetError):
        charset_named(label)


@pytest.mark.parametrize("charset", UNICODE)
def test_every_reader_takes_every_unicode_form(tmp_path, charset):
    def saved(text):
        return ("\ufeff" + text).encode(charset)

    Store(tmp_path).add("words", Source({"tokenizer.json": saved(words_json("a").decode())}), origin="a test")
    (tmp_path / "tokenyard.toml").write_bytes(saved('[aliases]\nprod = "words"\n'))
    counted = run_cli("count", "--tokenizer", "prod", "--json", "--store", tmp_path, stdin=saved(TEXT))
    assert f'"count": {len(TEXT.split())},' in counted.stdout
