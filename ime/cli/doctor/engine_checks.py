"""Checks what the engine reads: the settings, the models and the profile. Nothing is written."""

import os
import shlex
import shutil
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from ime.cli.common.options import get_default_config_path, load_config
from ime.cli.doctor.finding import REINSTALL_FIX, Finding
from ime.config import Config
from ime.errors import ImeError

_PROBE_KEYS = "nihao"
_MIN_FREE_BYTES = 16_000_000  # for the profile's journal and snapshot


def check_settings(config_file: str | None) -> Iterator[Finding]:
    from ime.pinyin.schemes import build_spelling_rules

    path = Path(config_file or get_default_config_path())
    try:
        config = load_config(config_file)
        build_spelling_rules(config.shuangpin, config.fuzzy)
    except ImeError as error:
        yield Finding("error", str(error), f"correct {path}, or remove it to use the defaults")
    else:
        yield Finding("ok", f"{path} is valid" if path.exists() else f"the defaults (no {path})")


def check_models(config_file: str | None, model: str | None) -> Iterator[Finding]:
    """Load the bundled models, and then those that the user chose, so that each has its own fix."""
    from ime.files.cpu import get_instruction_set

    try:
        instruction_set = get_instruction_set()
    except ImeError as error:
        yield Finding("error", str(error), "unset IME_INSTRUCTIONS")
        return
    default_reranker = Config().reranker
    if error_message := _find_conversion_error(None, default_reranker):
        yield Finding("error", error_message, REINSTALL_FIX)
        return
    yield Finding("ok", f"the default models convert, with {instruction_set} instructions")
    try:
        reranker = load_config(config_file).reranker
    except ImeError:  # `check_settings` reports it
        reranker = default_reranker
    if model:
        if error_message := _find_conversion_error(model, default_reranker):
            yield Finding("error", error_message, "train the model again, or omit --model")
        else:
            yield Finding("ok", f"the model {model} converts")
    if reranker != default_reranker:
        if error_message := _find_conversion_error(None, reranker):
            yield Finding(
                "error", error_message, "provide that model, or remove the setting `reranker`"
            )
        else:
            yield Finding("ok", f"the reranker {reranker} converts")


def _find_conversion_error(model: str | None, reranker: str) -> str | None:
    """Convert one input without a profile. Loading a model verifies its checksum."""
    from ime.engine import Engine

    try:
        with Engine(model, config=Config(reranker=reranker)) as engine:
            return None if engine.convert(_PROBE_KEYS) else f"{_PROBE_KEYS} has no candidates"
    except ImeError as error:
        return str(error)


def check_profile(profile: str | None) -> Iterator[Finding]:
    from ime.profile.location import (
        DATABASE_NAME,
        check_directory,
        list_quarantined_files,
        resolve_profile_directory,
    )

    try:
        directory = resolve_profile_directory(profile)
        check_directory(directory)
    except ImeError as error:
        yield Finding("error", str(error), "choose another with --profile or IME_PROFILE")
        return
    database_path = directory / DATABASE_NAME
    if database_path.exists():
        yield _check_database(database_path)
    else:
        yield Finding("ok", f"nothing is saved in {directory} yet")
    yield from _check_storage(database_path)
    for path in list_quarantined_files(directory):
        yield Finding(
            "warning",
            f"{path} was kept when a damaged profile was recovered",
            "delete it if none of your words is missing",
        )


def _check_database(path: Path) -> Finding:
    from ime.profile.maintenance import get_summary
    from ime.profile.storage.errors import CorruptProfileError, ProfileLockedError, translate_errors
    from ime.profile.storage.opening import open_for_reading

    directory = path.parent
    try:
        with translate_errors(directory, "read"):
            database = open_for_reading(path, migrate_file=False)
            if database is None:
                return Finding("ok", f"nothing is saved in {directory} yet")
            with closing(database):
                if (result := database.query_value("PRAGMA quick_check(1)")) != "ok":
                    raise CorruptProfileError(directory, result)
                summary = get_summary(database)
    except CorruptProfileError as error:
        command = shlex.join(["ime", "profile", "show", "--profile", str(directory)])
        return Finding("error", str(error), f"run `{command}`, which recovers what is intact")
    except ProfileLockedError as error:
        return Finding("error", str(error), f"stop the program that has {path} open")
    except ImeError as error:
        return Finding(
            "error",
            str(error),
            f"make {path} readable, upgrade ime if a later release wrote it, or move it away",
        )
    word_count = summary.learned_words + summary.added_words
    return Finding(
        "ok", f"{directory} is intact (commits: {summary.commits:,}, words: {word_count:,})"
    )


def _check_storage(database_path: Path) -> Iterator[Finding]:
    """Check the permissions and the free space that saving needs."""
    directory = next(filter(Path.exists, database_path.absolute().parents))
    if not directory.is_dir():
        yield Finding(
            "error",
            f"{directory} is not a directory",
            "choose another with --profile or IME_PROFILE",
        )
        return
    for path in filter(Path.exists, (directory, database_path)):
        if not os.access(path, os.W_OK):
            yield Finding(
                "error",
                f"{path} is not writable, so nothing that is learned is saved",
                "give your user write access to it",
            )
    if database_path.exists() and database_path.stat().st_mode & directory.stat().st_mode & 0o044:
        command = shlex.join(["chmod", "600", str(database_path)])
        yield Finding("warning", f"other users can read {database_path}", f"run `{command}`")
    if (free_bytes := shutil.disk_usage(directory).free) < _MIN_FREE_BYTES:
        yield Finding(
            "warning",
            f"the disk of {directory} has only {free_bytes / 1e6:.1f} MB free",
            "free some space on it",
        )
