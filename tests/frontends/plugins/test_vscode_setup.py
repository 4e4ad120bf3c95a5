"""Packaging of the VS Code extension. browser_test_vscode.py runs it in the editor."""

import json
from zipfile import ZipFile

import pytest
from support.cli import run_cli

from ime.errors import ImeError
from ime.frontends.plugins.base import build_server_command
from ime.frontends.plugins.vscode_setup import EXTENSION_ID


def test_install_without_editor_command_leaves_package_to_install_by_hand(isolated_home, tmp_path):
    with pytest.raises(ImeError, match="Install from VSIX") as error:
        run_cli("editor", "vscode", "--install", env={"PATH": str(tmp_path)})
    with ZipFile(str(error.value).rpartition("choose ")[2]) as archive:
        manifest = json.loads(archive.read("extension/package.json"))
        assert f"extension/{manifest['main'].removeprefix('./')}" in archive.namelist()
    assert f"{manifest['publisher']}.{manifest['name']}" == EXTENSION_ID
    setting = manifest["contributes"]["configuration"]["properties"]["ime.command"]
    assert setting["default"] == build_server_command("serve")
    assert setting["scope"] == "machine"  # so that a workspace cannot choose the program


def test_install_reports_failure_of_editor_command(isolated_home, tmp_path):
    (tmp_path / "code").write_text("#!/bin/sh\necho 'no space' >&2; exit 1\n")
    (tmp_path / "code").chmod(0o755)
    with pytest.raises(ImeError, match="failed: no space"):
        run_cli("editor", "vscode", "--install", env={"PATH": str(tmp_path)})
