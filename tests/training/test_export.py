import pytest
import tokenizers

from tests.support.oracles import oracle
from tests.support.texts import HARD_INPUTS, documents, well_formed
from tests.training.support import tokenyard

TEXTS = [*map(well_formed, HARD_INPUTS.values()), *(document[:4000] for document in documents())]


def export(ref, store_path, output):
    return tokenyard("export", ref, "--store", store_path, "--output", output)


def test_a_trained_tokenizer_loads_in_tokenizers(trained, store, tmp_path):
    ours = trained(documents()[0], "--algorithm", "unigram", "--vocab-size", 600, "--byte-fallback")
    assert export("mine", store.path, f"{tmp_path}/new/folder/").exit_code == 0
    theirs = tokenizers.Tokenizer.from_file(str(tmp_path / "new/folder/tokenizer.json"))
    assert theirs.encode(documents()[1]).ids == ours.encode(documents()[1]).ids
    assert export("mine@1", store.path, "-").stdout_bytes == (tmp_path / "new/folder/tokenizer.json").read_bytes()


@pytest.mark.parametrize("name", ["roberta", "bert", "t5"])
def test_a_public_tokenizer_keeps_its_own_librarys_ids(full_store, name):
    exported = tokenizers.Tokenizer.from_str(export(name, full_store, "-").stdout)
    for text in TEXTS:
        assert exported.encode(text).ids == oracle(name).encode(text)


@pytest.mark.parametrize("name", ["roberta", "bert", "albert", "t5", "gpt2"])
def test_the_files_own_template_for_pairs_is_kept(full_store, name):
    exported = tokenizers.Tokenizer.from_str(export(name, full_store, "-").stdout)
    ours, theirs = (each.encode("Who is it?", " It is I.") for each in (exported, oracle(name).library))
    assert (ours.ids, ours.type_ids, ours.offsets) == (theirs.ids, theirs.type_ids, theirs.offsets)


def test_other_readers_refuse_a_separate_end_of_word_and_ours_reads_it(trained, store, tmp_path):
    ours = trained("low low lowest", "--algorithm", "bpe", "--merges", 3, "--end-of-word", "</w>")
    assert "Only Tokenyard reads this file" in export("mine", store.path, tmp_path / "out.json").stderr
    with pytest.raises(Exception, match=r"(?i)model|variant"):
        tokenizers.Tokenizer.from_file(str(tmp_path / "out.json"))
    assert tokenyard("add", tmp_path / "out.json", "--name", "again", "--store", store.path).exit_code == 0
    assert store.load("again").encode("low slow").ids == ours.encode("low slow").ids


@pytest.mark.parametrize(("name", "cause"), [("t5-sp", "SentencePiece"), ("cl100k_base", "rank file")])
def test_what_the_format_cannot_hold_is_refused_by_name(full_store, tmp_path, name, cause):
    result = export(name, full_store, tmp_path / "out.json")
    assert result.exit_code == 1
    assert f"Cannot export {name}@1" in result.stderr
    assert cause in result.stderr
    assert not (tmp_path / "out.json").exists()


def test_the_packaged_demo_is_a_byte_level_tokenizer_that_tokenizers_loads(store):
    assert tokenyard("pull", "demo", "--store", store.path).exit_code == 0
    ours, theirs = store.load("demo"), tokenizers.Tokenizer.from_str(export("demo", store.path, "-").stdout)
    assert (ours.algorithm, ours.vocab_size) == ("byte-bpe", 2000)
    assert ours.encode(documents()[0]).ids == theirs.encode(documents()[0]).ids
