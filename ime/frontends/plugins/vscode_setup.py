"""The set-up of VS Code: the extension in vscode/, installed through the editor's own command."""

import json
import os
import shutil
import subprocess
from contextlib import suppress
from io import BytesIO
from pathlib import Path
from typing import override
from zipfile import ZipFile

from platformdirs import user_data_path

from ime.errors import ImeError
from ime.files.atomic import save_file
from ime.frontends.plugins.base import PLUGINS_DIRECTORY, EditorSetup, build_server_command

VSCODE_PROGRAMS = ("code", "codium", "code-server")
EXTENSION_ID = "ime-local.ime-pinyin"  # the publisher and the name in package.json

_COMMAND_TIMEOUT_SECONDS = 120
_VSIX_MANIFEST = """\
<?xml version="1.0" encoding="utf-8"?>
<PackageManifest Version="2.0.0" xmlns="http://schemas.microsoft.com/developer/vsx-schema/2011">
  <Metadata>
    <Identity Language="en-US" Id="{name}" Version="{version}" Publisher="{publisher}"/>
    <DisplayName>{displayName}</DisplayName>
  </Metadata>
  <Installation><InstallationTarget Id="Microsoft.VisualStudio.Code"/></Installation>
  <Assets>
    <Asset Type="Microsoft.VisualStudio.Code.Manifest" Path="extension/package.json"/>
  </Assets>
</PackageManifest>
"""


class VsCodeSetup(EditorSetup):
    @override
    def format_snippet(self) -> str:
        command = json.dumps(build_server_command("serve"), ensure_ascii=False)
        return f"""\
// Install the extension with `ime editor vscode --install`. It needs no settings.
// This one, for the user's settings.json, changes the server's command or adds options to it.
{{
  "ime.command": {command}
}}
"""

    @override
    def install(self) -> str:
        path = _get_vsix_path()
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(path, _build_vsix())
        if not (programs := _find_programs()):
            raise ImeError(
                f"none of {', '.join(VSCODE_PROGRAMS)} is on PATH: in VS Code, run"
                f' "Extensions: Install from VSIX" and choose {path}'
            )
        for program in programs:
            _run_editor_command(program, "--install-extension", str(path), "--force")
        path.unlink()
        return f"Installed in {', '.join(programs)}. Reload the window; Ctrl+Shift+6 toggles it."

    @override
    def uninstall(self) -> str:
        _get_vsix_path().unlink(missing_ok=True)
        reports = []
        for program in _find_programs():
            if EXTENSION_ID in _run_editor_command(program, "--list-extensions").split():
                _run_editor_command(program, "--uninstall-extension", EXTENSION_ID)
                reports.append(f"Uninstalled from {program}")
        return "\n".join(reports) or "Nothing was installed"

    def list_installed_directories(self) -> list[Path]:
        """Return the extension's directory in each editor whose default profile lists it."""
        data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
        roots = [Path.home() / ".vscode", Path.home() / ".vscode-oss", data_home / "code-server"]
        if program := shutil.which("code-server"):  # conda's build keeps them under its prefix
            roots.append(Path(program).resolve().parent.parent / "share/code-server")
        directories = []
        for root in roots:
            with suppress(OSError, ValueError, LookupError):
                directories += [
                    root / "extensions" / entry["relativeLocation"]
                    for entry in json.loads((root / "extensions/extensions.json").read_bytes())
                    if entry["identifier"]["id"] == EXTENSION_ID
                ]
        return directories

    def is_extension_current(self, directory: Path) -> bool:
        """Return whether the extension in `directory` is the one that `install` would write."""
        try:
            return all(
                # The editor adds its own fields to package.json.
                json.loads(text).items() <= json.loads((directory / name).read_bytes()).items()
                if name == "package.json"
                else (directory / name).read_text("utf-8") == text
                for name, text in _format_extension_files().items()
            )
        except OSError, ValueError:
            return False


def _format_extension_files() -> dict[str, str]:
    """Return {file name: content}, with this installation's server as the default command."""
    directory = PLUGINS_DIRECTORY / "vscode"
    manifest = json.loads((directory / "package.json").read_bytes())
    settings = manifest["contributes"]["configuration"]["properties"]
    settings["ime.command"]["default"] = build_server_command("serve")
    scripts = {path.name: path.read_text("utf-8") for path in sorted(directory.glob("*.js"))}
    return {"package.json": json.dumps(manifest, indent=2), **scripts}


def _build_vsix() -> bytes:
    files, stream = _format_extension_files(), BytesIO()
    with ZipFile(stream, "w") as archive:
        manifest = _VSIX_MANIFEST.format_map(json.loads(files["package.json"]))
        archive.writestr("extension.vsixmanifest", manifest)
        for name, text in files.items():
            archive.writestr(f"extension/{name}", text)
    return stream.getvalue()


def _get_vsix_path() -> Path:
    return user_data_path("ime", appauthor=False) / "ime.vsix"


def _find_programs() -> list[str]:
    return list(filter(shutil.which, VSCODE_PROGRAMS))


def _run_editor_command(*command: str) -> str:
    """Return the command's standard output, or raise `ImeError` if it fails."""
    try:
        process = subprocess.run(
            command,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            timeout=_COMMAND_TIMEOUT_SECONDS,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        raise ImeError(f"cannot run {command[0]}: {error}") from error
    if process.returncode:
        reason = " ".join((process.stderr or process.stdout).split())
        raise ImeError(f"`{' '.join(command)}` failed: {reason}")
    return process.stdout
