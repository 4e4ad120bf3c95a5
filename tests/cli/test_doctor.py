"""`ime doctor`: each problem is found, and its fix works."""

import json
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.cli import invoke_cli, run_cli

from ime.files import bundled
from ime.frontends.plugins import base

AREAS = ["install", "settings", "models", "profile", "terminal", "editors", "desktop"]


@pytest.fixture(autouse=True)
def home(isolated_home, monkeypatch):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS", "IME_INSTRUCTIONS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("TERM", "xterm")
    return isolated_home


def run_doctor(*options, env=None):
    result = invoke_cli("doctor", "--json", *options, env=env)
    findings = [json.loads(line) for line in result.stdout.splitlines()]
    assert result.exit_code == any(finding["status"] == "error" for finding in findings)
    return findings


def list_problems(area, *options, env=None):
    findings = run_doctor(*options, env=env)
    return [each for each in findings if each["area"] == area and each["status"] != "ok"]


def extract_fix_command(finding):
    return shlex.split(finding["fix"].split("`")[1])


def test_new_installation_has_no_error_in_any_area():
    findings = run_doctor()
    assert list(dict.fromkeys(finding["area"] for finding in findings)) == AREAS
    assert [finding for finding in findings if finding["status"] == "error"] == []


def test_no_file_is_created(home):
    run_cli("doctor")
    assert not home.exists()


def test_invalid_setting_is_named_and_other_checks_still_run():
    Path("bad.toml").write_text("page_sise = 3")
    findings = run_doctor("--config", "bad.toml")
    (error,) = [finding for finding in findings if finding["status"] == "error"]
    assert (error["area"], findings[-1]["area"]) == ("settings", "desktop")
    assert "page_sise" in error["message"] and "bad.toml" in error["fix"]


def test_text_output_shows_fix_below_problem():
    Path("bad.toml").write_text("page_sise = 3")
    lines = invoke_cli("doctor", "--config", "bad.toml").stdout.splitlines()
    index = next(index for index, line in enumerate(lines) if line.startswith("error "))
    assert lines[index + 1].strip().startswith("Fix: correct bad.toml")


def test_missing_bert_names_install_command():
    Path("bert.toml").write_text('reranker = "bert"')
    (problem,) = list_problems("models", "--config", "bert.toml")
    assert "ime models install bert" in problem["message"]


def test_damaged_bundled_model_needs_reinstall(tmp_path, monkeypatch):
    (tmp_path / "trigram.bin").write_bytes(b"not a model")
    monkeypatch.setattr(bundled, "_find_bundled_directory", lambda: tmp_path)
    (problem,) = list_problems("models")
    assert "trigram.bin" in problem["message"] and "--force-reinstall" in problem["fix"]


def test_unsupported_instruction_set_is_error():
    (problem,) = list_problems("models", env={"IME_INSTRUCTIONS": "mmx"})
    assert problem["fix"] == "unset IME_INSTRUCTIONS"


def test_missing_kernel_is_reported_without_traceback():
    script = "import sys; sys.modules['ime_ext.ngram.table'] = None; import ime.cli; ime.cli.main()"
    process = subprocess.run(
        [sys.executable, "-c", script, "doctor"], capture_output=True, text=True
    )
    assert (process.returncode, process.stderr) == (1, "")
    assert "the engine cannot be imported" in process.stdout


def test_other_ime_on_path_is_warning(tmp_path):
    shutil.copy(shutil.which("true"), tmp_path / "ime")
    (problem,) = list_problems("install", env={"PATH": str(tmp_path)})
    assert str(tmp_path / "ime") in problem["message"]


@pytest.fixture
def database_path():
    run_cli("words", "add", "李晓燚", "--profile", "profile")
    return Path("profile/profile.sqlite")


def test_intact_profile_is_unchanged(database_path):
    expected = database_path.read_bytes()
    assert list_problems("profile", "--profile", "profile") == []
    assert database_path.read_bytes() == expected


def test_damaged_profile_is_recovered_only_by_suggested_command(database_path):
    damaged = database_path.read_bytes()[:5000]
    database_path.write_bytes(damaged)
    (problem,) = list_problems("profile", "--profile", "profile")
    assert database_path.read_bytes() == damaged
    run_cli(*extract_fix_command(problem)[1:])
    assert all(
        each["status"] == "warning" for each in list_problems("profile", "--profile", "profile")
    )


def test_world_readable_profile_is_fixed_by_suggested_command(database_path):
    database_path.chmod(0o644)
    database_path.parent.chmod(0o755)
    (problem,) = list_problems("profile", "--profile", "profile")
    subprocess.run(extract_fix_command(problem), check=True)
    assert list_problems("profile", "--profile", "profile") == []


@pytest.mark.parametrize("profile", ["file", "file/profile"])
def test_file_in_profile_path_is_error(profile):
    Path("file").touch()
    (problem,) = list_problems("profile", "--profile", profile)
    assert "not a directory" in problem["message"]


@pytest.mark.parametrize(("terminal_type", "expected"), [("linux", "hanzi"), ("dumb", "dumb")])
def test_unsuitable_terminal_is_warning(terminal_type, expected):
    problems = list_problems("terminal", env={"TERM": terminal_type})
    assert expected in problems[-1]["message"]


@pytest.mark.parametrize("editor", ["vim", "neovim", "emacs", "helix"])
def test_setup_of_moved_installation_is_fixed_by_suggested_command(editor, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(base.sys, "executable", "/removed/bin/python")
        run_cli("editor", editor, "--install")
    (problem,) = list_problems("editors")
    run_cli(*extract_fix_command(problem)[1:])
    assert f"{editor} is set up" in [finding["message"] for finding in run_doctor()]


def test_printed_setup_in_startup_file_is_found(home):
    home.mkdir()
    (home / ".vimrc").write_text(run_cli("editor", "vim"))
    assert "vim is set up" in [finding["message"] for finding in run_doctor()]
