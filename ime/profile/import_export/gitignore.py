"""Git's ignore rules for a directory tree. `pathspec` compiles the patterns."""

import os
import re
from pathlib import Path
from typing import NamedTuple, Self

from pathspec import GitIgnoreSpec

from ime.errors import ImeError


class _IgnoreFile(NamedTuple):
    base_directory: Path  # the patterns are relative to it
    spec: GitIgnoreSpec


class IgnoreRules:
    """The ignore files in force in one directory, in increasing precedence. Paths are absolute."""

    def __init__(self, ignore_files: tuple[_IgnoreFile, ...] = ()) -> None:
        self._ignore_files = ignore_files

    @classmethod
    def load_inherited(cls, directory: Path) -> Self:
        """Return the rules that `directory` inherits from the repository above it.

        There are none if it is outside a repository, or if those rules ignore `directory` itself:
        a user who names an ignored directory wants its files.
        """
        rules, is_in_repository = cls(), False
        for ancestor in reversed(directory.parents):
            is_in_repository |= _is_repository_root(ancestor)
            if is_in_repository:
                rules = rules.enter_directory(ancestor)
                child = ancestor / directory.relative_to(ancestor).parts[0]
                if rules.is_ignored(child, is_directory=True):
                    rules = cls()
        return rules

    def enter_directory(self, directory: Path) -> Self:
        """Return these rules plus those of `directory`. A repository root drops outer rules."""
        inherited, paths = self._ignore_files, [directory / ".gitignore"]
        if _is_repository_root(directory):
            config_directory = Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config")
            inherited = ()
            paths[:0] = [config_directory / "git/ignore", directory / ".git/info/exclude"]
        own = [_IgnoreFile(directory, _read_spec(path)) for path in paths if path.is_file()]
        return type(self)((*inherited, *own))

    def is_ignored(self, path: Path, is_directory: bool) -> bool:
        """Return whether the last matching pattern ignores `path`, an entry of the directory."""
        for base_directory, spec in reversed(self._ignore_files):
            relative_path = path.relative_to(base_directory).as_posix() + "/" * is_directory
            for pattern in reversed(spec.patterns):
                if pattern.regex and _matches_entry(pattern.regex, relative_path):
                    return bool(pattern.include)
        return False


def _matches_entry(regex: re.Pattern[str], relative_path: str) -> bool:
    """Return whether a pattern matches the path itself, as opposed to one of its parents.

    `GitIgnoreSpec.match_file` counts both, so `!docs/` would re-include an ignored `docs/build/`.
    In pathspec's regular expressions, the only group is the slash that ends a matched directory.
    """
    name_end = len(relative_path.removesuffix("/"))
    return any(
        match.end() == len(relative_path) if match.lastgroup else match.end() <= name_end
        for match in regex.finditer(relative_path)
    )


def _is_repository_root(directory: Path) -> bool:
    return (directory / ".git").exists()


def _read_spec(path: Path) -> GitIgnoreSpec:
    try:
        return GitIgnoreSpec.from_lines(path.read_text("utf-8-sig", "surrogateescape").split("\n"))
    except OSError as error:
        raise ImeError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise ImeError(f"{path} has an invalid pattern: {error}") from error
