"""Every document of the benchmark corpus through every test vocabulary, against the library that made it.

    uv run python -m loadtests.exactness [NAME ...]

Exits with 1 if the ids or the decoded text of any document differ.
"""

import sys

from loadtests.corpus import KINDS, read_documents
from tests.support.engines import real_tokenizer
from tests.support.oracles import oracle, special_tokens_mode
from tests.support.vocabularies import NAMES


def main(names: list[str]) -> int:
    documents = [text for kind in KINDS for text in read_documents(kind)]
    print("| Vocabulary | Documents | Tokens | Documents that differ |\n|---|---|---|---|")
    failed = False
    for name in names:
        ours, theirs, tokens, differing = real_tokenizer(name), oracle(name), 0, 0
        for text in documents:
            expected = theirs.encode(text)
            ids = ours.encode(text, special_tokens=special_tokens_mode(theirs)).ids
            differing += ids != expected or ours.decode(expected) != theirs.decode(expected)
            tokens += len(expected)
        print(f"| {name} | {len(documents):,} | {tokens:,} | {differing} |", flush=True)
        failed |= differing > 0
    return int(failed)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:] or NAMES))
