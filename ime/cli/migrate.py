"""`ime migrate`: imports the words and settings of the input methods in the home directory."""

import json
import os
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from ime.cli.common.options import get_default_config_path, profile_option
from ime.cli.common.output import escape_controls, format_count
from ime.cli.profile import open_profile
from ime.config import Config
from ime.decoder import Models
from ime.errors import ImeError
from ime.files.atomic import save_file
from ime.files.toml import read_settings_text, read_toml
from ime.profile.import_export import importing
from ime.profile.import_export.formats import read_dictionary
from ime.profile.import_export.migration import fcitx5_data, libpinyin_data, rime_data
from ime.profile.import_export.migration.base import ForeignDictionary, ForeignInstallation
from ime.profile.import_export.readings import ReadingResolver

_FINDERS = (  # where two input methods have the same setting, the earlier one's value is taken
    rime_data.find_installations,
    fcitx5_data.find_installations,
    libpinyin_data.find_installations,
)
_MAX_PAGE_SIZE = 10


@click.command()
@profile_option
@click.option("--dry-run", is_flag=True, help="Only show what was found.")
def migrate(profile: str | None, dry_run: bool) -> None:
    """Import your words, phrases and settings from Rime, fcitx5 and ibus-libpinyin.

    Their files are not changed, and neither is a setting that you have already made.
    """
    config_home = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
    data_home = Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share")
    installations = [found for find in _FINDERS for found in find(config_home, data_home)]
    if not installations:
        raise ImeError(
            "found no data of Rime, fcitx5 or ibus-libpinyin: use `ime words import` for a file"
        )
    models = Models(reranker="none")
    resolver = ReadingResolver(models)
    failure_count = 0
    for installation in installations:
        click.echo(escape_controls(installation.name))
        for dictionary in installation.dictionaries:
            try:
                parsed = _parse_dictionary(dictionary, resolver)
                if (parsed.words or parsed.phrases) and not dry_run:
                    with open_profile(profile, "create") as database:
                        importing.store_dictionary(database, dictionary.path.name, parsed, models)
                summary = _summarise_dictionary(parsed)
            except ImeError as error:
                summary = f"not imported: {error}"
                failure_count += 1
            click.echo(escape_controls(f"  {dictionary.path.name}: {summary}"))
        _migrate_settings(installation, dry_run)
    if failure_count:
        raise ImeError(f"{format_count(failure_count, 'file')} could not be imported")


def _parse_dictionary(
    dictionary: ForeignDictionary, resolver: ReadingResolver
) -> importing.ParsedDictionary:
    with TemporaryDirectory() as work_directory:
        path = dictionary.path
        try:
            if dictionary.export_text:
                path = dictionary.export_text(path, Path(work_directory))
        except OSError as error:
            raise ImeError(f"cannot copy {path}: {error}") from error
        rows = read_dictionary(path, dictionary.format_name, "utf-8").rows
        return importing.parse_rows(rows, resolver)


def _summarise_dictionary(parsed: importing.ParsedDictionary) -> str:
    words = format_count(len(parsed.words), "word")
    phrases = format_count(len(parsed.phrases), "phrase")
    skipped = format_count(sum(map(len, parsed.skipped_rows.values())), "row")
    return f"{words}, {phrases}, skipped {skipped}"


def _migrate_settings(installation: ForeignInstallation, dry_run: bool) -> None:
    """Add the settings that differ from the defaults, and that the settings file does not have."""
    path = get_default_config_path()
    existing = read_toml(path) if path.exists() else {}
    new_lines = []
    for name, value in installation.settings.items():
        if isinstance(value, int):
            value = max(1, min(value, _MAX_PAGE_SIZE))
        line = f"{name} = {json.dumps(value)}"
        if name in existing:
            click.echo(f"  {line} (your settings file already has {name})")
        elif value and value != getattr(Config(), name):
            click.echo(f"  {line}")
            new_lines.append(f"{line}\n")
    if new_lines and not dry_run:
        # Top-level keys must precede the file's tables.
        text = "".join(new_lines) + (read_settings_text(path) if path.exists() else "")
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise ImeError(f"cannot create {path.parent}: {error.strerror}") from error
        save_file(path, text.encode())
