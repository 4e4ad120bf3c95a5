"""`ime desktop install|uninstall`, and the checks of `ime doctor`."""

import subprocess
import sys

import pytest
from support.cli import run_cli
from support.desktop_session import require_packages

from ime.errors import ImeError
from ime.frontends.desktop import frameworks
from ime.frontends.desktop.diagnosis import check_desktop
from ime.frontends.desktop.fcitx5 import setup as fcitx5_setup


@pytest.fixture(autouse=True)
def home(isolated_home, monkeypatch):
    """A home directory with no desktop session."""
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "GTK_IM_MODULE", "QT_IM_MODULE", "XMODIFIERS"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(isolated_home / "cache"))
    monkeypatch.setattr(frameworks, "list_running_frameworks", list)
    return isolated_home


@pytest.fixture
def fake_compiler(monkeypatch):
    """test_daemons.py runs the real one."""

    def write_library(path, _):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch()

    monkeypatch.setattr(fcitx5_setup, "compile_addon", write_library)


def read_ibus_cache():
    return subprocess.run(["ibus", "read-cache"], capture_output=True, text=True).stdout


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [("XMODIFIERS", "@im=fcitx", "fcitx5"), ("QT_IM_MODULE", "ibus", "ibus")],
)
def test_framework_is_found_from_the_environment(monkeypatch, name, value, expected):
    monkeypatch.setenv(name, value)
    assert frameworks.choose_framework() == expected


def test_install_fails_when_no_framework_is_installed(monkeypatch, home):
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(ImeError, match="neither IBus nor fcitx5 is installed"):
        run_cli("desktop", "install")


def test_missing_build_tools_are_named_and_nothing_is_installed(monkeypatch, home):
    monkeypatch.setenv("PATH", str(home))
    with pytest.raises(ImeError, match="libfcitx5core-dev"):
        run_cli("desktop", "install", "fcitx5")
    assert not home.exists()


def test_ibus_uninstall_removes_the_files_and_the_cache_entry(home):
    require_packages("ibus")
    assert "One step remains: run `ibus restart`" in run_cli("desktop", "install", "ibus")
    assert "<name>ime</name>" in read_ibus_cache()
    run_cli("desktop", "uninstall")
    assert "<name>ime</name>" not in read_ibus_cache()
    assert list(home.iterdir()) == [home / "cache"]


def test_fcitx5_uninstall_keeps_other_files(fake_compiler, home):
    run_cli("desktop", "install", "fcitx5")
    other_path = home / "fcitx5/addon/other.conf"
    other_path.touch()
    run_cli("desktop", "uninstall", "fcitx5")
    assert [path for path in home.rglob("*") if path.is_file()] == [other_path]
    assert run_cli("desktop", "uninstall") == "Nothing was installed\n"


def test_install_does_not_overwrite_a_file_of_the_user(fake_compiler, home):
    path = home / "fcitx5/addon/ime.conf"
    path.parent.mkdir(parents=True)
    path.write_text("[Addon]\n")
    with pytest.raises(ImeError, match="move it away first"):
        run_cli("desktop", "install", "fcitx5")
    assert path.read_text() == "[Addon]\n"


def test_diagnosis_finds_no_fault_without_a_desktop():
    assert [finding.is_ok for finding in check_desktop()] == [True]


def test_diagnosis_reports_files_of_another_installation(fake_compiler, monkeypatch):
    run_cli("desktop", "install", "fcitx5")
    monkeypatch.setattr(sys, "executable", "/moved/python")
    (finding,) = check_desktop()
    assert (finding.is_ok, finding.fix) == (False, "run `ime desktop install fcitx5`")


def test_diagnosis_reports_an_installation_for_the_other_framework(fake_compiler, monkeypatch):
    run_cli("desktop", "install", "fcitx5")
    monkeypatch.setenv("DISPLAY", "unused")
    monkeypatch.setenv("GTK_IM_MODULE", "ibus")
    (finding,) = check_desktop()
    assert (finding.is_ok, finding.fix) == (False, "run `ime desktop install ibus`")


def test_diagnosis_reports_the_step_that_remains(fake_compiler):
    run_cli("desktop", "install", "fcitx5")
    (finding,) = check_desktop()
    assert not finding.is_ok
    assert "fcitx5-configtool" in finding.fix
