"""The settings. The TOML file and the command-line flags both derive from `Config`'s fields."""

import os
import re
from collections.abc import Mapping, Sequence
from dataclasses import Field, dataclass, field, fields
from pathlib import Path
from typing import Any, Self

from ime.errors import ImeError
from ime.key_bindings import build_key_map
from ime.pinyin.fuzzy import parse_fuzzy_pairs


def _define_setting(default: Any, description: str, choices: Sequence[object] = ()) -> Any:
    """Return a dataclass field. `description` appears in `--help` and `ime settings`."""
    metadata = {"description": description, "choices": choices}
    if default == {}:
        return field(default_factory=dict, hash=False, metadata=metadata)
    return field(default=default, metadata=metadata)


@dataclass(frozen=True, kw_only=True)
class Config:
    """Immutable settings. An invalid value raises an `ImeError` that lists the valid ones."""

    reranker: str = _define_setting("rnnlm", "The reranking model: a name, a path or none.")
    fuzzy: Sequence[str] = _define_setting((), "Fuzzy pinyin pairs, such as z/zh or in/ing.")
    shuangpin: str | None = _define_setting(None, "A shuangpin layout: a name or a path.")
    slips: bool = _define_setting(True, "Correct typos and common misspellings.")
    english: bool = _define_setting(True, "Recognise English words in the input.")
    completion: bool = _define_setting(True, "Complete English words and identifiers.")
    english_spacing: bool = _define_setting(False, "Put a space between Chinese and English.")
    script: str = _define_setting(
        "simplified",
        "The output script.",
        ("simplified", "traditional", "taiwan", "hongkong"),
    )
    punctuation: str = _define_setting("chinese", "The output punctuation.", ("chinese", "ascii"))
    full_width: bool = _define_setting(False, "Write ASCII characters in their full-width forms.")
    mode: str = _define_setting("chinese", "The initial mode.", ("chinese", "english"))
    page_size: int = _define_setting(5, "Candidates per page.", range(1, 11))
    vertical: bool = _define_setting(False, "List the candidates one per line.")
    prediction: bool = _define_setting(False, "Offer the next word after a commit.")
    emoji: bool = _define_setting(True, "Offer emoji and symbols after their word.")
    dates: bool = _define_setting(True, "Offer the date and time for rq, sj, xq, dt and nl.")
    lookup: bool = _define_setting(True, "Look up characters after u, and symbols after v.")
    readings: bool = _define_setting(True, "Show the reading of a rare character or a fuzzy match.")
    sync_directory: str | None = _define_setting(
        None, "A shared directory through which machines merge their profiles."
    )
    punctuation_map: Mapping[str, Sequence[str]] = _define_setting(
        {}, "A punctuation key, and its text or its opening and closing texts."
    )
    phrases: Mapping[str, Sequence[str]] = _define_setting(
        {}, "Keys, and the texts to offer first for them."
    )
    keys: Mapping[str, Sequence[str]] = _define_setting(
        {}, "An action, and the keys to bind to it."
    )

    def __post_init__(self) -> None:
        for setting in fields(self):
            object.__setattr__(
                self, setting.name, _validate_setting(setting, getattr(self, setting.name))
            )
        object.__setattr__(self, "shuangpin", _validate_shuangpin_layout(self.shuangpin))
        if self.sync_directory is not None:
            is_off = self.sync_directory.lower() in ("", "none")
            directory = None if is_off else str(Path(self.sync_directory).expanduser())
            object.__setattr__(self, "sync_directory", directory)
        _validate_punctuation_map(self.punctuation_map)
        parse_fuzzy_pairs(self.fuzzy)
        if self.keys:
            build_key_map(self.keys)
        for keys in self.phrases:
            if not re.fullmatch("[a-zA-Z]+", keys):
                raise ImeError(
                    f"phrases cannot hold {keys!r}: the keys of a phrase must be letters"
                )

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """Read a TOML settings file. Relative paths in it are resolved against its directory."""
        from ime.files.toml import read_toml

        table = read_toml(path)
        names = [setting.name for setting in fields(cls)]
        try:
            for name in table:
                if name not in names:
                    raise ImeError(f"there is no setting {name!r}: choose from {', '.join(names)}")
            for name in ("reranker", "shuangpin"):
                if isinstance(table.get(name), str) and _is_path(table[name]):
                    table[name] = Path(path).absolute().parent / Path(table[name]).expanduser()
            directory = table.get("sync_directory")
            if isinstance(directory, str) and directory.lower() not in ("", "none"):
                table["sync_directory"] = (
                    Path(path).absolute().parent / Path(directory).expanduser()
                )
            return cls(**table)
        except ImeError as error:
            raise ImeError(f"{path}: {error}") from None


def _validate_setting(setting: Field[Any], value: Any) -> Any:
    """Return `value` in canonical form: choices in lower case, lists as tuples, tables copied.

    The type of the setting's default determines which values are valid.
    """
    name, default, choices = setting.name, setting.default, setting.metadata["choices"]
    if choices:
        value = value.lower() if isinstance(value, str) else value
        is_valid = type(value) is type(default) and value in choices
        hint = f"choose from {', '.join(map(str, choices))}"
        if isinstance(default, int) and isinstance(value, str):
            hint = "give a number, without quotes"
    elif isinstance(default, bool):
        is_valid, hint = isinstance(value, bool), "choose true or false"
    elif isinstance(default, tuple):
        return _validate_strings(name, value)
    elif setting.default_factory is dict:
        if isinstance(value, Mapping):
            return {str(key): _validate_strings(f"{name}.{key}", value[key]) for key in value}
        is_valid, hint = False, f"give a table, under the heading [{name}]"
    else:
        value = os.fspath(value) if isinstance(value, os.PathLike) else value
        is_valid, hint = isinstance(value, str) or value is default, "give a name or a path"
    if not is_valid:
        raise ImeError(f"{name} cannot be {value!r}: {hint}")
    return value


def _validate_strings(name: str, value: Any) -> tuple[str, ...]:
    """Return `value`, a non-empty string or a collection of them, as a tuple."""
    items = value if isinstance(value, list | tuple | set | frozenset) else [value]
    if not all(isinstance(item, str) and item for item in items):
        raise ImeError(f"{name} cannot be {value!r}: give a non-empty string or a list of them")
    return tuple(items)


def _validate_punctuation_map(texts_by_key: Mapping[str, Sequence[str]]) -> None:
    for key, texts in texts_by_key.items():
        if not re.fullmatch(r"[!-/:-@\[-`{-~]", key):
            raise ImeError(
                f"punctuation_map cannot hold {key!r}: a key must be one ASCII punctuation mark"
            )
        if len(texts) not in (1, 2):
            raise ImeError(
                f"punctuation_map.{key} has {len(texts)} texts:"
                " give one, or an opening and a closing one"
            )


def _is_path(value: str) -> bool:
    """Return whether `value` is a path, as opposed to the name of a built-in model or layout."""
    return "/" in value or "." in value


def _validate_shuangpin_layout(name: str | None) -> str | None:
    """Return a built-in layout's name in lower case, a path unchanged, or None for full pinyin."""
    if name is None or name.lower() in ("", "none"):
        return None
    from ime.pinyin.shuangpin import LAYOUT_NAMES

    if name.lower() in LAYOUT_NAMES:
        return name.lower()
    if not _is_path(name):
        raise ImeError(
            f"shuangpin cannot be {name!r}: choose from none, {', '.join(LAYOUT_NAMES)},"
            " or give the path of a .toml file"
        )
    return name
