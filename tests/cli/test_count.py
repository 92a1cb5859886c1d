import json

from tests.support.server import run_cli


def test_count_as_json_is_the_routes_answer(own_store, own_server):
    arguments = ["count", "--store", own_store, "--model", "support-bot", "--output-tokens", 5, "--json"]
    result = run_cli(*arguments, stdin="Hei på deg\r\n".encode("utf-16"))
    expected = own_server.answer("/count", model="support-bot", text="Hei på deg\r\n", output_tokens=5)
    assert json.loads(result.stdout) == expected


def test_count_as_a_table_marks_estimates(own_store, tmp_path):
    (tmp_path / "[bold].txt").write_text("Hello, world!", "utf-8-sig")
    arguments = ["count", "[bold].txt", "-", "--store", own_store, "--model", "claude-sonnet-4-5"]
    result = run_cli(*arguments, stdin="Hi", cwd=tmp_path)
    assert [line.split() for line in result.stdout.splitlines()[1:]] == [
        ["[bold].txt", "~4", "0.000012", "yes"],
        ["-", "~1", "0.000003", "yes"],
        ["total", "~5", "0.000015", "yes"],
    ]
    assert "Estimated with cl100k_base@1" in result.stderr


def test_compare_files(own_store, own_server, tmp_path):
    texts = {"en.txt": "Good morning", "hi.txt": "शुभ प्रभात"}
    for name, text in texts.items():
        (tmp_path / name).write_text(text, "utf-8")
    arguments = ["compare", *texts, "--store", own_store, "--tokenizer", "gpt2", "--model", "support-bot"]
    expected = own_server.answer("/compare", texts=list(texts.values()), tokenizers=["gpt2"], models=["support-bot"])
    assert json.loads(run_cli(*arguments, "--json", cwd=tmp_path).stdout) == expected
    lines = [line.split() for line in run_cli(*arguments, cwd=tmp_path).stdout.splitlines()]
    bot = expected["results"][1]
    assert ["support-bot", "hi.txt", str(bot["counts"][1]), bot["costs"][1]["total"]] in lines


def test_a_file_that_is_not_text_is_named(own_store, tmp_path):
    (tmp_path / "old.txt").write_bytes("café".encode("latin-1"))
    result = run_cli("count", tmp_path / "old.txt", "--store", own_store)
    assert (result.returncode, result.stdout) == (1, "")
    assert "old.txt is not UTF-8: line 1 has the byte 0xE9 (at byte 3" in result.stderr
