"""The set-up of Helix: a marked block at the end of languages.toml.

Helix has no include mechanism, and a later `language-servers` list replaces an earlier one. The
block therefore leaves out whatever the rest of the file defines.
"""

import re
import tomllib
from pathlib import Path
from typing import Any, override

from ime.errors import ImeError
from ime.files.atomic import save_file
from ime.frontends.plugins.base import (
    GENERATED_MARKER,
    EditorSetup,
    build_server_command,
    format_literal,
    get_xdg_config_home,
    remove_empty_directories,
)

_BLOCK_START = f"\n# {GENERATED_MARKER}: pinyin completions. Remove them with --uninstall.\n"
_BLOCK_END = "# End of the generated block.\n"
_BLOCK_PATTERN = f"(?s){re.escape(_BLOCK_START)}.*?{re.escape(_BLOCK_END)}"
# The lists repeat Helix's default servers, which they replace.
_LANGUAGES: list[dict[str, Any]] = [
    {"name": "markdown", "language-servers": ["ime", "marksman", "markdown-oxide"]},
    {"name": "git-commit", "language-servers": ["ime"]},
    {"name": "text", "scope": "text.plain", "file-types": ["txt"], "language-servers": ["ime"]},
]


class HelixSetup(EditorSetup):
    @override
    def format_snippet(self) -> str:
        return _format_block(_read_config())

    @override
    def install(self) -> str:
        path, user_text = _get_config_path(), _remove_block(_read_config())
        block = _format_block(user_text)
        _parse_config(user_text + block)  # fails if the file defines `language` as an inline array
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(path, (user_text + block).encode())
        return "\n".join([f"Installed in {path}", *re.findall("(?m)^# (Add .*)", block)])

    @override
    def uninstall(self) -> str:
        path, text = _get_config_path(), _read_config()
        user_text = _remove_block(text)
        if user_text == text:
            return "Nothing was installed"
        if user_text or path.is_symlink():
            save_file(path, user_text.encode())
        else:
            path.unlink()
            remove_empty_directories(path.parents)
        return f"Uninstalled from {path}"


def _get_config_path() -> Path:
    return get_xdg_config_home() / "helix/languages.toml"


def _read_config() -> str:
    """Return the text of languages.toml, with its line endings, or "" if it does not exist."""
    path = _get_config_path()
    try:
        return path.read_bytes().decode() if path.exists() else ""
    except UnicodeDecodeError as error:
        raise ImeError(f"{path} is not UTF-8: {error}") from None


def _parse_config(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ImeError(f"cannot add to {_get_config_path()}: {error}") from None


def _remove_block(text: str) -> str:
    """Return `text` without any generated block. The lines around a block stay separate."""
    while match := re.search(_BLOCK_PATTERN, text):
        before, after = text[: match.start()], text[match.end() :]
        joins_lines = before and after and "\n" not in (before[-1], after[0])
        text = before + ("\n" if joins_lines else "") + after
    return text


def _format_block(user_text: str) -> str:
    """Return the block to append to `user_text`, the current content of languages.toml."""
    config, lines = _parse_config(user_text), []
    user_languages = config.get("language", [])
    if not isinstance(user_languages, list) or not all(
        type(each) is dict for each in user_languages
    ):
        raise ImeError(f"{_get_config_path()}: language must be an array of tables, [[language]]")
    if "ime" not in config.get("language-server", {}):
        program, *arguments = build_server_command("lsp")
        lines += _format_table("[language-server.ime]", {"command": program, "args": arguments})
    for language in _LANGUAGES:
        conflicts = [each for each in user_languages if _is_overridden_by(each, language)]
        if not conflicts:
            lines += _format_table("[[language]]", language)
        elif "ime" not in conflicts[-1].get("language-servers", []):
            name = format_literal(conflicts[-1].get("name"))
            lines.append(f'# Add "ime" to the language-servers of your own entry for {name}.\n')
    return _BLOCK_START + "".join(lines) + _BLOCK_END


def _is_overridden_by(user_language: dict[str, Any], language: dict[str, Any]) -> bool:
    """Return whether adding `language` would replace a value of `user_language` or a file type."""
    if user_language.get("name") == language["name"]:
        return len(user_language.keys() & language.keys()) > 1
    return any(
        each in user_language.get("file-types", []) for each in language.get("file-types", [])
    )


def _format_table(heading: str, table: dict[str, Any]) -> list[str]:
    return [f"{heading}\n", *(f"{key} = {format_literal(table[key])}\n" for key in table), "\n"]
