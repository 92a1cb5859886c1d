import pytest

from tests.support.texts import documents
from tests.training.support import train
from tokenyard.tokenizer import Tokenizer
from tokenyard.training import Options, Training
from tokenyard.training.options import MERGING
from tokenyard.training.report import Excerpts, Row


def report_on(passages, algorithm, **options):
    training = Training(passages, Options(algorithm, **options))
    trained = training.train()
    return trained, training.report(trained)


def test_the_report_is_on_unseen_text_and_the_tokenizer_learns_it_all():
    trained, report = report_on(["one two"] * 9 + ["one three, two"], "word", min_count=1)
    assert b"three" in trained.spec.model.tokens
    assert (report.held_out, report.text_bytes) == (True, 14)
    assert report.rows == [Row(3, bytes_per_token=14 / 4, tokens_per_word=4 / 3, unknown_rate=2 / 4)]


@pytest.mark.parametrize(
    ("passages", "min_count"), [(["one two"] * 9, 1), (["one"] * 10, 10), (["one"] * 9 + [" "], 1)]
)
def test_with_no_text_to_spare_it_is_on_the_training_text(passages, min_count):
    _, report = report_on(passages, "word", min_count=min_count)
    assert (report.held_out, report.text_bytes) == (False, len("".join(passages)))
    assert report.rows[0].unknown_rate == 0


@pytest.mark.parametrize("algorithm", MERGING)
def test_a_smaller_size_does_what_training_to_that_size_would(algorithm):
    text = documents()[0]
    _, report = report_on([text], algorithm, vocab_size=1200, special=("<pad>",))
    assert len(report.rows) == 5
    for row in report.rows:
        smaller = train(text, algorithm, vocab_size=row.vocab_size, special=("<pad>",))
        assert row.bytes_per_token == len(text.encode()) / Tokenizer(smaller.spec).count(text)


def test_the_excerpts_are_bounded_and_spread_over_the_whole_stream():
    excerpts = Excerpts(step=10, max_chars=100)
    for number in range(1, 10_001):
        excerpts.offer(f"{number:05}")
    assert list(map(int, excerpts.passages)) == list(range(640, 10_001, 640))
