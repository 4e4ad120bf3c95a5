"""A profile on a full disk, or without write permission. Each test runs in a new process."""

import os
import shutil
import subprocess

import pytest
from support.profile_files import read_directory_bytes, run_script
from support.typing_helpers import NAME, NAME_KEYS, OTHER_NAME

# Every write to a file fails with EFBIG inside the block.
FILE_SIZE_LIMIT = """
import contextlib, resource
@contextlib.contextmanager
def fail_writes():
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limits[1]))
    yield
    resource.setrlimit(resource.RLIMIT_FSIZE, limits)
def get_error(*arguments):
    try:
        run_cli(*arguments)
    except ImeError as error:
        return str(error)
"""
# Permissions do not bind root, so the script drops the capability that overrides them.
WITHOUT_OVERRIDE = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []


@pytest.fixture(autouse=True)
def added_word(existing_profile, run_ime):
    run_ime("words", "add", OTHER_NAME)


def test_profile_is_readable_when_writes_fail(profile_directory):
    script = """
with fail_writes():
    print(get_first_candidate(Engine(profile=directory), "yx"))
    print(OTHER_NAME in run_cli("words", "list"))
"""
    assert run_script(profile_directory, FILE_SIZE_LIMIT + script) == "me@example.com\nTrue\n"


def test_command_names_cause_when_writes_fail(profile_directory):
    script = "with fail_writes(): print(get_error('words', 'pin', 'dz', '北京'))"
    output = run_script(profile_directory, FILE_SIZE_LIMIT + script)
    assert output == f"cannot save the profile {profile_directory}: File too large\n"


def test_erase_works_when_writes_fail(profile_directory):
    script = "with fail_writes(): run_cli('profile', 'erase', '--yes')"
    run_script(profile_directory, FILE_SIZE_LIMIT + script)
    assert read_directory_bytes(profile_directory) == b""


def test_engine_reports_failed_writes_once_and_saves_later(profile_directory, run_ime):
    script = """
engine = Engine(profile=directory)
with fail_writes():
    assemble_name(engine)
    print(wait_until(engine.notices.take))
    type_and_select(engine, NAME_KEYS, NAME)
    import time; time.sleep(2.2)  # the worker retries after 2 seconds
    print(engine.notices.take())
"""
    output = run_script(profile_directory, FILE_SIZE_LIMIT + script)
    assert output == f"cannot save the profile {profile_directory}: File too large\nNone\n"
    assert run_ime("convert", NAME_KEYS) == f"{NAME}\n"


def test_backup_and_erase_work_on_full_file_system(profile_directory, tmp_path):
    unshare = ["unshare", "--user", "--map-root-user", "--mount"]
    mount = ["mount", "-t", "tmpfs", "-o", "size=1m", "tmpfs", tmp_path / "disk"]
    (tmp_path / "disk").mkdir()
    if (
        not shutil.which("unshare")
        or subprocess.run([*unshare, *mount], capture_output=True).returncode
    ):
        pytest.skip("cannot mount a tmpfs in a private namespace")
    script = f"""
import shutil, subprocess
subprocess.run({list(map(str, mount))!r}, check=True)
disk = directory.parent / "disk"
os.environ["IME_PROFILE"] = str(shutil.copytree(directory, disk / "profile"))
with contextlib.suppress(OSError):
    (disk / "filler").write_bytes(bytes(2**20))
print(get_error("words", "pin", "dz", "北京").rpartition(": ")[2])
run_cli("profile", "backup", directory.parent / "backup")
run_cli("profile", "erase", "--yes")
print(repr(run_cli("words", "list")))
"""
    output = run_script(profile_directory, FILE_SIZE_LIMIT + script, unshare)
    assert output == "No space left on device\n''\n"
    assert OTHER_NAME.encode() in (tmp_path / "backup").read_bytes()


@pytest.fixture(params=["file", "file and directory"])
def read_only_profile(request, profile_directory):
    (profile_directory / "profile.sqlite").chmod(0o400)
    profile_directory.chmod(0o700 if request.param == "file" else 0o500)
    yield profile_directory
    profile_directory.chmod(0o700)


def test_read_only_profile_is_used_and_reported_once(read_only_profile):
    script = """
engine = Engine(profile=directory)
assemble_name(engine)
print(get_first_candidate(engine, OTHER_NAME_KEYS), get_first_candidate(engine, NAME_KEYS))
engine.close()
print(engine.notices.take(), engine.notices.take())
"""
    candidates, notices = run_script(read_only_profile, script, WITHOUT_OVERRIDE).splitlines()
    assert candidates == f"{OTHER_NAME} {NAME}"
    assert notices.startswith("cannot save the profile") and notices.endswith(" None")


def test_running_engine_saves_once_profile_is_writable_again(read_only_profile, run_ime):
    script = """
engine = Engine(profile=directory)
assemble_name(engine)
wait_until(engine.notices.take)
directory.chmod(0o700)
(directory / "profile.sqlite").chmod(0o600)
engine.profile.flush()
run_cli("words", "pin", "dz", "北京")
"""
    run_script(read_only_profile, script, WITHOUT_OVERRIDE)
    assert run_ime("convert", NAME_KEYS, "dz") == f"{NAME}\n北京\n"


def test_erase_works_on_read_only_profile(read_only_profile):
    run_script(read_only_profile, "run_cli('profile', 'erase', '--yes')", WITHOUT_OVERRIDE)
    assert OTHER_NAME.encode() not in read_directory_bytes(read_only_profile)
