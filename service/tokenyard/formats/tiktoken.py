"""`.tiktoken`: a line for each token, with its bytes in base64 and its rank. The pattern is not in the file."""

from binascii import a2b_base64

from tokenyard.errors import ArtifactError
from tokenyard.formats.content import DOWNLOAD_AGAIN
from tokenyard.formats.numbering import by_id
from tokenyard.formats.patterns import PATTERNS, pattern_regex
from tokenyard.spec import Bpe, ByteLevel, Spec, TiktokenSplit


def read_tiktoken(data: bytes, pattern: str | None) -> Spec:
    ranks = {}
    for number, line in enumerate(data.splitlines(), 1):
        try:
            if line.strip():
                token, rank = line.split()
                ranks[a2b_base64(token, strict_mode=token != b"=")] = int(rank)
        except ValueError:
            raise ArtifactError(
                f"line {number} is not base64 and a rank, so the file is truncated or damaged. {DOWNLOAD_AGAIN}"
            ) from None
    if len(set(ranks.values())) < len(ranks):
        raise ArtifactError(f"two lines have the same rank, so the file is truncated or damaged. {DOWNLOAD_AGAIN}")
    if missing := [byte for byte in range(256) if bytes([byte]) not in ranks]:
        raise ArtifactError(f"it has no token for byte {missing[0]:#04x}, so it is truncated. {DOWNLOAD_AGAIN}")
    if pattern is None:
        raise ArtifactError(
            "a .tiktoken file does not say how text is split. "
            f"Give --pattern with one of {', '.join(PATTERNS)} or a regular expression."
        )
    return Spec(
        model=Bpe(tokens=by_id(ranks, ranks.values()), byte_level=True, ignore_merges=True),
        pre_tokenizers=(TiktokenSplit(pattern_regex(pattern)),),
        decoders=(ByteLevel(),),
    )
