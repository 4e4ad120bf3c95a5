"""Reading and saving the edited file, without a terminal."""

import codecs
import os

import pytest

from ime import ImeError
from ime.frontends.editor import edited_file
from ime.frontends.editor.edited_file import EditedFile


@pytest.mark.parametrize(
    ("original", "encoding", "expected"),
    [
        ("一\n二", "utf-8", "新\n一\n二"),
        ("\ufeff一\r\n二\r\n", "utf-8", "\ufeff新\r\n一\r\n二\r\n"),
        ("一\r二\r", "utf-8", "新\r一\r二\r"),
        ("一\r\n二\n\x1b\0", "utf-8", "新\n一\r\n二\n\x1b\0"),
        ("一\r\n", "gb18030", "新\r\n一\r\n"),
        ("一\r\n", "utf-16", "新\r\n一\r\n"),
    ],
)
def test_save_keeps_encoding_and_line_endings(tmp_path, original, encoding, expected):
    path = tmp_path / "page.txt"
    path.write_bytes(original.encode(encoding))
    file = EditedFile(path, encoding)
    file.save_text("新\n" + file.text)
    assert path.read_bytes() == expected.encode(encoding)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can change a file's owner")
def test_save_by_root_keeps_owner(tmp_path):
    path = tmp_path / "page.txt"
    path.write_text("一", "utf-8")
    os.chown(path, 1234, 5678)
    EditedFile(path).save_text("二")
    assert (path.stat().st_uid, path.stat().st_gid) == (1234, 5678)


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("utf16.txt", "--encoding"),
        ("long.txt", "over 10 characters"),
        (".", "not a regular file"),
        ("missing/page.txt", "no directory"),
        ("page.xz", "unpack"),
    ],
)
def test_open_refuses_uneditable_file(tmp_path, monkeypatch, name, message):
    monkeypatch.setattr(edited_file, "MAX_CHARACTERS", 10)
    (tmp_path / "utf16.txt").write_bytes(codecs.BOM_UTF16 + b"a\0")
    (tmp_path / "long.txt").write_text("a" * 11)
    with pytest.raises(ImeError, match=message):
        EditedFile(tmp_path / name)


def test_save_of_unencodable_character_leaves_file_unchanged(tmp_path):
    path = tmp_path / "page.txt"
    path.write_bytes("一".encode("gbk"))
    with pytest.raises(ImeError, match="gbk has no '😀'"):
        EditedFile(path, "gbk").save_text("😀")
    assert path.read_bytes() == "一".encode("gbk")
