"""What `ime learn` skips, reports and stores."""

import errno
import os
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.cli import run_cli
from support.word_files import list_words

from ime import ImeError
from ime_ext.core.hashing import hash_words

pytestmark = pytest.mark.usefixtures("isolated_home")


def write_note(path, name):
    """Write three sentences with `name`, which is enough to learn it as a word."""
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    text = f"今天{name}来了。\n我和{name}去吃饭。\n请问{name}在吗？\n"
    Path(path).write_text(text, encoding="utf-8")


@pytest.fixture
def notes_directory(monkeypatch):
    """A directory with one ordinary note. Each file that must be skipped has another name in it."""
    write_note("notes/diary.md", "章蕴枫")
    for path in ("passwords.txt", "secrets/wallet.txt", "draft.md", "locked/a.md"):
        write_note(f"notes/{path}", "郗婉岫")
    Path("notes/.gitignore").write_text("draft.md\n")
    scandir = os.scandir

    def scandir_unless_locked(path):  # file modes would not stop root
        if str(path).endswith("locked"):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", scandir_unless_locked)
    return "notes"


def test_sensitive_and_ignored_files_are_not_learned(notes_directory):
    run_cli("learn", notes_directory)
    assert list_words() == [("章蕴枫", "zhang yun feng")]


def test_summary_names_every_skipped_path(notes_directory):
    assert run_cli("learn", notes_directory).splitlines() == [
        "Learned from 25 characters in 1 file.",
        "Skipped 2 sensitive files: notes/passwords.txt, notes/secrets/wallet.txt",
        "Skipped 1 git-ignored path: notes/draft.md",
        "Skipped 1 unreadable path: cannot read notes/locked: Permission denied",
        "Found 1 word: 章蕴枫",
    ]


def test_named_sensitive_file_is_refused_without_creating_profile():
    write_note(".env", "郗婉岫")
    with pytest.raises(ImeError, match=r"skipped 1 sensitive file: \.env"):
        run_cli("learn", ".env", "--profile", "profile")
    assert not Path("profile").exists()


def test_named_unreadable_directory_is_an_error(notes_directory):
    with pytest.raises(ImeError, match="cannot read notes/locked"):
        run_cli("learn", "notes/diary.md", "notes/locked")


def test_file_in_another_encoding_is_skipped_and_reported():
    write_note("notes/diary.md", "章蕴枫")
    Path("notes/old.txt").write_bytes("你好".encode("gb18030"))
    assert "1 unreadable path: notes/old.txt is not utf-8 text" in run_cli("learn", "notes")


def test_ngrams_that_occur_once_are_not_stored():
    Path("a.md").write_text("我们喜欢苹果。\n他们喜欢苹果。\n医生确诊肺炎。\n", encoding="utf-8")
    run_cli("learn", "a.md", "--profile", "profile")
    with closing(sqlite3.connect("profile/profile.sqlite")) as database:
        stored_hashes = {value for row in database.execute("SELECT * FROM grams") for value in row}
    assert stored_hashes.issuperset(hash_words(["喜欢", "苹果"]))
    assert stored_hashes.isdisjoint(hash_words(["医生", "确诊", "肺炎"]))
