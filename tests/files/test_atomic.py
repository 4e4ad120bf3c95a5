import errno
import os
import shutil
import stat
import subprocess
import sys

import pytest
from support.requirements import require_program

from ime import ImeError
from ime.files.atomic import save_file, write_atomically


@pytest.fixture
def path(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"old text")
    return tmp_path / "a.txt"


@pytest.fixture
def hard_link(path):
    path.with_name("link.txt").hardlink_to(path)
    return path.with_name("link.txt")


def get_acl(path):
    return subprocess.check_output(["getfacl", "--absolute-names", path], text=True)


def make_failing_function(error_number):
    def raise_error(*_):
        raise OSError(error_number, os.strerror(error_number))

    return raise_error


def test_interrupted_write_leaves_only_old_file(path):
    with pytest.raises(KeyboardInterrupt), write_atomically(path) as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == {path: b"old text"}


def test_write_does_not_change_content_for_open_reader(path, hard_link):
    with path.open("rb") as reader:
        with write_atomically(path) as stream:
            stream.write(b"new")
        assert (reader.read(), path.read_bytes()) == (b"old text", b"new")


def test_new_file_gets_requested_mode(tmp_path):
    save_file(tmp_path / "new", b"new", mode=0o600)
    assert stat.S_IMODE((tmp_path / "new").stat().st_mode) == 0o600


def test_save_keeps_mode(path):
    path.chmod(0o751)
    save_file(path, b"new")
    assert stat.S_IMODE(path.stat().st_mode) == 0o751


def test_save_follows_symbolic_link(path):
    path.with_name("link").symlink_to(path)
    save_file(path.with_name("link"), b"new")
    assert path.read_bytes() == b"new"


def test_save_keeps_acl(path):
    subprocess.check_call([require_program("setfacl"), "-m", "u:12345:rw,g::-", path])
    expected = get_acl(path)
    save_file(path, b"new")
    assert get_acl(path) == expected


def test_save_does_not_add_default_acl_of_directory(path):
    subprocess.check_call([require_program("setfacl"), "-d", "-m", "u:12345:rw", path.parent])
    expected = get_acl(path)
    save_file(path, b"new")
    assert get_acl(path) == expected


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="needs Linux")
@pytest.mark.parametrize("copy_error", [None, errno.EPERM, errno.ENOTSUP])
def test_save_keeps_extended_attributes(path, monkeypatch, copy_error):
    os.setxattr(path, "user.label", b"red")
    if copy_error:
        monkeypatch.setattr(os, "setxattr", make_failing_function(copy_error))
    save_file(path, b"new")
    assert (os.getxattr(path, "user.label"), path.read_bytes()) == (b"red", b"new")


@pytest.mark.parametrize("data", [b"", b"new", b"longer than the old text"])
def test_save_updates_hard_link(path, hard_link, data):
    save_file(path, data)
    assert {each: each.read_bytes() for each in path.parent.iterdir()} == {
        path: data,
        hard_link: data,
    }


def test_full_disk_leaves_hard_linked_file_unchanged(path, hard_link, monkeypatch):
    monkeypatch.setattr(os, "pwrite", make_failing_function(errno.ENOSPC))
    with pytest.raises(ImeError, match="No space left"):
        save_file(path, b"longer than the old text")
    assert [each.read_bytes() for each in path.parent.iterdir()] == [b"old text"] * 2


def test_failed_overwrite_keeps_complete_temporary_file(path, hard_link, monkeypatch):
    monkeypatch.setattr(os, "pwrite", make_failing_function(errno.EIO))
    with pytest.raises(ImeError, match=r"the new content is in .*\.tmp"):
        save_file(path, b"new")
    assert [each.read_bytes() for each in path.parent.glob(".*.tmp")] == [b"new"]


@pytest.mark.parametrize("directory_option", ["rw", "ro"])
def test_save_writes_through_bind_mount(path, directory_option):
    unshare = ["unshare", "--map-root-user", "--mount"]
    if not shutil.which("unshare") or subprocess.call([*unshare, "true"]):
        pytest.skip("needs mount namespaces")
    (path.parent / "mounts").mkdir()
    (path.parent / "mounts" / "b.txt").touch()
    script = (
        f"mount --bind -o {directory_option} mounts mounts && mount --bind a.txt mounts/b.txt"
        ' && "$0" -c "$1"'
    )
    program = "from ime.files.atomic import save_file; save_file('mounts/b.txt', b'new')"
    subprocess.check_call([*unshare, "sh", "-c", script, sys.executable, program], cwd=path.parent)
    assert path.read_bytes() == b"new"
