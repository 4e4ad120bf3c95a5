"""Finds the user dictionary, custom phrases and settings of fcitx5's pinyin engine."""

import configparser
from collections.abc import Iterator
from pathlib import Path

from ime.files.text import open_text
from ime.pinyin.fuzzy import FUZZY_PAIRS
from ime.profile.import_export.migration.base import (
    ForeignDictionary,
    ForeignInstallation,
    run_export_tool,
)

_LAYOUTS_BY_PROFILE = {
    "Ziranma": "ziranma",
    "MS": "microsoft",
    "Ziguang": "ziguang",
    "ABC": "abc",
    "PinyinJiajia": "jiajia",
    "Xiaohe": "xiaohe",
}
_TOP_SECTION = "top"  # for the keys before the first section heading


def find_installations(config_home: Path, data_home: Path) -> Iterator[ForeignInstallation]:
    directory = data_home / "fcitx5/pinyin"
    paths = [directory / "user.dict", *sorted(directory.glob("dictionaries/*.dict"))]
    dictionaries = [ForeignDictionary(path, "libime", _export_text) for path in paths]
    dictionaries.append(ForeignDictionary(directory / "customphrase", "fcitx-phrases"))
    dictionaries = [dictionary for dictionary in dictionaries if dictionary.path.is_file()]
    settings = _read_settings(config_home / "fcitx5")
    if dictionaries or settings:
        yield ForeignInstallation("fcitx5", dictionaries, settings)


def _export_text(dictionary_path: Path, work_directory: Path) -> Path:
    command: list[str | Path] = ["libime_pinyindict", "-d", dictionary_path, "export.txt"]
    run_export_tool(command, work_directory, "libime-bin")
    return work_directory / "export.txt"


def _read_settings(directory: Path) -> dict[str, int | str | list[str]]:
    pinyin = _read_ini(directory / "conf/pinyin.conf")
    settings: dict[str, int | str | list[str]] = {}
    if (page_size := pinyin.get(_TOP_SECTION, "PageSize", fallback="")).isdecimal():
        settings["page_size"] = int(page_size)
    if _read_ini(directory / "profile").get("Groups/0", "DefaultIM", fallback="") == "shuangpin":
        profile = pinyin.get(_TOP_SECTION, "ShuangpinProfile", fallback="Ziranma")
        if profile in _LAYOUTS_BY_PROFILE:
            settings["shuangpin"] = _LAYOUTS_BY_PROFILE[profile]
    # The key of z/zh is Z_ZH, and that of u/v is V_U.
    if pairs := [
        pair
        for pair in FUZZY_PAIRS
        for sounds in (pair.split("/"), reversed(pair.split("/")))
        if pinyin.get("Fuzzy", "_".join(sounds), fallback="") == "True"
    ]:
        settings["fuzzy"] = pairs
    return settings


def _read_ini(path: Path) -> configparser.ConfigParser:
    """Return the file's sections; none if it is missing or invalid."""
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    if path.is_file():
        with open_text(path) as stream:
            try:
                parser.read_string(f"[{_TOP_SECTION}]\n{stream.read()}")
            except configparser.Error:
                parser.clear()
    return parser
