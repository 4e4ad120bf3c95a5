"""Finds the user dictionary and settings of ibus-libpinyin."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from ime.pinyin.fuzzy import FUZZY_PAIRS
from ime.profile.import_export.migration.base import (
    ForeignDictionary,
    ForeignInstallation,
    run_export_tool,
)

_SETTINGS_SCHEMA = "com.github.libpinyin.ibus-libpinyin.libpinyin"
_LAYOUTS = ("microsoft", "ziranma", "abc", "ziguang", "jiajia", "xiaohe")  # by the setting's value
_EXPORTER_PATH = Path(__file__).with_name("libpinyin_exporter.py")


def find_installations(config_home: Path, data_home: Path) -> Iterator[ForeignInstallation]:
    cache_home = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    if (directory := cache_home / "ibus/libpinyin").is_dir():
        dictionary = ForeignDictionary(directory, "list", _export_text)
        yield ForeignInstallation("ibus-libpinyin", [dictionary], _read_settings())


def _export_text(user_directory: Path, work_directory: Path) -> Path:
    """Export a copy, since libpinyin writes to its directory, in a process that may abort."""
    shutil.copytree(user_directory, work_directory / "copy")
    command: list[str | Path] = [sys.executable, "-P", _EXPORTER_PATH, "copy", "export.txt"]
    run_export_tool(command, work_directory, "ibus-libpinyin")
    return work_directory / "export.txt"


def _read_settings() -> dict[str, int | str | list[str]]:
    if not shutil.which("gsettings"):
        return {}
    command = ["gsettings", "list-recursively", _SETTINGS_SCHEMA]
    output = subprocess.run(command, capture_output=True, encoding="utf-8").stdout
    rows = (line.split(None, 2) for line in output.splitlines())  # schema, key, value
    values = {row[1]: row[2] for row in rows if len(row) == 3}
    settings: dict[str, int | str | list[str]] = {}
    if (page_size := values.get("lookup-table-page-size", "")).isdecimal():
        settings["page_size"] = int(page_size)
    layouts_by_value = {str(index): layout for index, layout in enumerate(_LAYOUTS)}
    layout = layouts_by_value.get(values.get("double-pinyin-schema", ""))
    if layout and values.get("double-pinyin") == "true":
        settings["shuangpin"] = layout
    if values.get("fuzzy-pinyin") == "true":
        keys = {pair: f"fuzzy-pinyin-{pair.replace('/', '-')}" for pair in FUZZY_PAIRS}
        settings["fuzzy"] = [pair for pair, key in keys.items() if values.get(key) == "true"]
    return settings
