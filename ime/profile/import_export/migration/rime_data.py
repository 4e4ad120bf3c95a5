"""Finds Rime's user databases, custom phrases and settings."""

import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from ime.files.text import open_text
from ime.pinyin.fuzzy import FUZZY_PAIRS
from ime.profile.import_export.migration.base import (
    ForeignDictionary,
    ForeignInstallation,
    run_export_tool,
)

_LAYOUTS_BY_SCHEMA = {
    "double_pinyin": "ziranma",
    "double_pinyin_flypy": "xiaohe",
    "double_pinyin_mspy": "microsoft",
    "double_pinyin_sogou": "sogou",
    "double_pinyin_ziguang": "ziguang",
    "double_pinyin_abc": "abc",
    "double_pinyin_jiajia": "jiajia",
}
_DERIVE_RULE = re.compile(r"derive/([^/]+)/([^/]*)/?")
_FINAL_PREFIXES = ("l", "x")  # initials with which a pair of finals is tested against the rules


def find_installations(config_home: Path, data_home: Path) -> Iterator[ForeignInstallation]:
    directories = (
        config_home / "ibus/rime",
        data_home / "fcitx5/rime",
        config_home / "fcitx/rime",
        Path.home() / "Library/Rime",
    )
    for directory in filter(Path.is_dir, directories):
        yield ForeignInstallation(
            f"Rime ({directory})", _list_dictionaries(directory), _read_settings(directory)
        )


def _list_dictionaries(directory: Path) -> list[ForeignDictionary]:
    """Prefer the live databases. Without Rime's tool, use the text snapshots of its last sync."""
    databases = sorted(filter(Path.is_dir, directory.glob("*.userdb")))
    snapshots = sorted(directory.glob("sync/*/*.userdb.txt"))
    if snapshots and not (databases and shutil.which("rime_dict_manager")):
        dictionaries = [ForeignDictionary(path, "rime-userdb") for path in snapshots]
    else:
        dictionaries = [ForeignDictionary(path, "rime-export", _export_text) for path in databases]
    phrase_paths = sorted(directory.glob("custom_phrase*.txt"))
    return dictionaries + [ForeignDictionary(path, "rime-phrases") for path in phrase_paths]


def _export_text(database_path: Path, work_directory: Path) -> Path:
    """Export a copy, since opening a LevelDB database writes to it and Rime may hold its lock."""
    shutil.copytree(database_path, work_directory / "copy.userdb")
    command = ["rime_dict_manager", "--export", "copy", "export.txt"]
    run_export_tool(command, work_directory, "librime-bin")
    return work_directory / "export.txt"


def _read_settings(directory: Path) -> dict[str, int | str | list[str]]:
    """Read the deployed configuration in `build/`, in which the user's patches are applied."""
    defaults = _read_yaml(directory / "build/default.yaml")
    selected = _get_value(_read_yaml(directory / "user.yaml"), "var", "previously_selected_schema")
    schema_id = str(selected or _get_value(defaults, "schema_list", 0, "schema"))
    schema = _read_yaml(directory / "build" / f"{Path(schema_id).name}.schema.yaml")
    page_size = _get_value(schema, "menu", "page_size") or _get_value(defaults, "menu", "page_size")
    settings: dict[str, int | str | list[str]] = {}
    if isinstance(page_size, str) and page_size.isdecimal():
        settings["page_size"] = int(page_size)
    if schema_id in _LAYOUTS_BY_SCHEMA:
        settings["shuangpin"] = _LAYOUTS_BY_SCHEMA[schema_id]
    algebra = _get_value(schema, "speller", "algebra")
    if isinstance(algebra, list) and (pairs := _find_fuzzy_pairs(algebra)):
        settings["fuzzy"] = pairs
    return settings


def _find_fuzzy_pairs(algebra: list[object]) -> list[str]:
    """Return the pairs, in the syntax of the `fuzzy` setting, that the `derive` rules implement."""
    rules = [match.groups() for rule in algebra if (match := _DERIVE_RULE.fullmatch(str(rule)))]
    pairs = []
    for pair in FUZZY_PAIRS:
        first, second = pair.split("/")
        forward, backward = _is_derived(first, second, rules), _is_derived(second, first, rules)
        if forward or backward:
            one_way = f"{first}>{second}" if forward else f"{second}>{first}"
            pairs.append(pair if forward and backward else one_way)
    return pairs


def _is_derived(typed: str, intended: str, rules: list[tuple[str, ...]]) -> bool:
    """Return whether a rule spells every test syllable of the sound `intended` with `typed`."""
    if typed[0] in "aeiouv":
        examples = [(initial + typed, initial + intended) for initial in _FINAL_PREFIXES]
    else:  # an initial takes a final, and a whole syllable stands alone
        finals = ("",) if re.search("[aeiou]", typed) else ("an", "ou")
        examples = [(typed + final, intended + final) for final in finals]
    for pattern, replacement in rules:
        try:
            template = re.sub(r"\$(\d)", r"\\g<\1>", replacement)
            if all(re.sub(pattern, template, syllable) == keys for keys, syllable in examples):
                return True
        except re.PatternError, IndexError:
            continue  # Boost's syntax, which no fuzzy rule needs
    return False


def _read_yaml(path: Path) -> object:
    """Return the document with every scalar as a string; None if it is missing or invalid."""
    if not path.is_file():
        return None
    with open_text(path) as stream:
        try:
            return yaml.load(stream.read().expandtabs(), yaml.BaseLoader)
        except yaml.YAMLError:
            return None


def _get_value(document: Any, *keys: str | int) -> object:
    try:
        for key in keys:
            document = document[key]
    except LookupError, TypeError:
        return None
    return document
