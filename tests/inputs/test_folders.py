import os
import subprocess
from itertools import product
from pathlib import Path

import pytest

from tests.support.programs import program
from tokenyard.inputs import list_files

IGNORES = {
    ".git/info/exclude": "notes.md\n",
    ".gitignore": "# A comment\r\n*.log\r\n/top.txt\r\nbuild/\r\n!build/keep.log\r\nsrc/deep/*.md\r\n!\r\nbad\\\r\n",
    "src/.gitignore": "\ufeff!keep.log\n/a.txt\n!deep/\n",
    "src/deep/.gitignore": "top.*\n",
    "docs/.gitignore": "*\n!*/\n!*.md\n",
    "data/.gitignore": "deep/**\n!deep/a.txt\n",
}


@pytest.fixture
def repository(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    subprocess.run([program("git"), "init", "-q"], check=True)
    names = ["a.txt", "top.txt", "x.log", "keep.log", "notes.md", "b.md"]
    for parts in product([".", "src", "docs", "data"], [".", "deep", "build"], names):
        Path(*parts).parent.mkdir(parents=True, exist_ok=True)
        Path(*parts).touch()
    for name, patterns in IGNORES.items():
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_bytes(patterns.encode())


def listed(folder, gitignore=True):
    return [file.path for file in list_files([Path(folder)], gitignore=gitignore).files]


@pytest.mark.parametrize("folder", [".", "src", "src/deep", "docs", "data"])
def test_a_folder_gives_the_files_that_git_does(repository, folder):
    command = [program("git"), "-c", f"core.excludesFile={os.devnull}", "ls-files", "-o", "--exclude-standard", folder]
    paths = map(Path, subprocess.check_output(command, text=True).split())
    assert set(listed(folder)) == {path for path in paths if path.name != ".gitignore"}


def test_an_ignored_folder_is_read_if_it_is_named(repository):
    assert len(listed("build")) == 6


def test_training_reads_ignored_files_too(repository):
    assert len(listed(".", gitignore=False)) == 72


def test_loops_pipes_and_broken_links_are_left_out(tmp_path):
    (tmp_path / "file").touch()
    for name, target in {"loop": ".", "broken": "nothing", "itself": "itself", "link": "file"}.items():
        (tmp_path / name).symlink_to(target)
    os.mkfifo(tmp_path / "pipe")
    listing = list_files([tmp_path])
    assert ([file.path.name for file in listing.files], listing.left_out) == (["file", "link"], 4)
