"""Selects the files that `ime learn` reads."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from ime.errors import ImeError
from ime.files.sensitive import is_sensitive_path
from ime.profile.import_export.gitignore import IgnoreRules

# In a directory, only prose and source code are read: data and logs are not the user's writing.
_SUFFIX_LIST = """
    adoc asciidoc markdown md mdx org qmd rmd rst tex text txt typ wiki
    bash c cc cjs clj cpp cs css cxx dart el erl ex go h hh hpp hs java jl js jsx kt lisp lua m mjs
    ml mm php pl proto py pyx r rb rs scala scm scss sh sql svelte swift ts tsx vim vue zig zsh
"""
_TEXT_SUFFIXES = {f".{suffix}" for suffix in _SUFFIX_LIST.split()}
_DEPENDENCY_DIRECTORIES = {"node_modules", "site-packages", "__pycache__", "vendor", "third_party"}
_DEPENDENCY_DIRECTORIES |= {"venv"}


@dataclass
class SkippedPaths:
    """What was not read, by reason."""

    sensitive: list[Path] = field(default_factory=list)
    ignored: list[Path] = field(default_factory=list)  # files and directories that Git ignores
    errors: list[str] = field(default_factory=list)  # a message per unreadable file or directory


def find_text_files(path: Path, skipped: SkippedPaths) -> Iterator[Path]:
    """Yield `path` if it is a file, or the text files under it if it is a directory.

    Sensitive files are never yielded. Paths that are left out are recorded in `skipped`, except for
    hidden files, symbolic links, dependency directories and files of other types. Raises `ImeError`
    if `path` itself is an unreadable directory.
    """
    for file in _walk_directory(path, skipped) if path.is_dir() else [path]:
        if is_sensitive_path(file):
            skipped.sensitive.append(file)
        else:
            yield file


def _walk_directory(root: Path, skipped: SkippedPaths) -> Iterator[Path]:
    """Yield the files depth first and in sorted order, a directory's before its subdirectories'."""
    absolute_root = root.resolve()
    stack = [(root, IgnoreRules.load_inherited(absolute_root))]
    while stack:
        directory, inherited_rules = stack.pop()
        absolute_directory = absolute_root / directory.relative_to(root)
        try:
            entries = _list_candidate_entries(directory)
            rules = inherited_rules.enter_directory(absolute_directory)
        except ImeError as error:
            if directory == root:
                raise
            skipped.errors.append(str(error))
            continue
        subdirectories = []
        for entry in entries:
            if rules.is_ignored(absolute_directory / entry.name, entry.is_dir()):
                skipped.ignored.append(directory / entry.name)
            elif entry.is_dir():
                subdirectories.append((directory / entry.name, rules))
            else:
                yield directory / entry.name
        stack += reversed(subdirectories)


def _list_candidate_entries(directory: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(directory) as entries:
            return sorted(filter(_is_candidate, entries), key=lambda entry: entry.name)
    except OSError as error:
        raise ImeError(f"cannot read {directory}: {error.strerror}") from error


def _is_candidate(entry: os.DirEntry[str]) -> bool:
    if entry.name.startswith(".") or entry.is_symlink():
        return False
    if entry.is_dir():
        return entry.name not in _DEPENDENCY_DIRECTORIES
    return entry.is_file() and Path(entry.name).suffix.lower() in _TEXT_SUFFIXES
