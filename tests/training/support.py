from click.testing import CliRunner

from tokenyard.cli import main
from tokenyard.training import Options, Training


def train(text, algorithm, **options):
    return Training([text], Options(algorithm, **options)).train()


def repeated(counts):
    return " ".join(word for word, count in counts.items() for _ in range(count))


def spelled_merges(trained):
    tokens = [token.decode() for token in trained.spec.model.tokens]
    return [(tokens[left], tokens[right], score) for left, right, score in trained.merges]


def tokenyard(*arguments, stdin=None):
    """The command in this process, which spares each test a start-up."""
    return CliRunner().invoke(main, list(map(str, arguments)), input=stdin, catch_exceptions=False)
