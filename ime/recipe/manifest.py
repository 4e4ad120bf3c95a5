"""`sources.toml`: every text, word list and archive that the default model is built from."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from ime.errors import ImeError
from ime.files.toml import read_toml

MANIFEST_NAME = "sources.toml"


@dataclass(frozen=True, kw_only=True)
class GitSource:
    """Files of one commit of a git repository. Path patterns are those of `fnmatch`."""

    name: str
    url: str
    commit: str
    licence: str
    paths: list[str]
    excluded_paths: list[str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class TextSource(GitSource):
    """Running text, which becomes `corpus/NAME.txt`. lexicon/README.md describes the fields."""

    format: Literal["text", "json", "csv"]
    weight: float
    written_by: Literal["people", "models"] = "people"
    encoding: str = "utf-8-sig"
    fields: list[str] = field(default_factory=list)
    delimiter: str = ","
    document: Literal["file", "record"] = "file"
    record_separator: str = "\n"
    markup: bool = False
    required_pattern: str = ""
    excluded_pattern: str = ""
    removed_pattern: str = ""
    file_stride: int = 1
    record_stride: int = 1


@dataclass(frozen=True, kw_only=True)
class ArchiveSource:
    """Members of a tar archive, which are concatenated into the file `name`."""

    name: str
    url: str
    sha256: str
    licence: str
    members: list[str]


@dataclass(frozen=True)
class Manifest:
    texts: list[TextSource]
    word_lists: list[GitSource]
    archives: list[ArchiveSource]


def read_manifest(recipe_directory: Path) -> Manifest:
    path = recipe_directory / MANIFEST_NAME
    tables = read_toml(path)
    try:
        return Manifest(
            [TextSource(**table) for table in tables.get("text", [])],
            [GitSource(**table) for table in tables.get("word_list", [])],
            [ArchiveSource(**table) for table in tables.get("archive", [])],
        )
    except TypeError as error:
        raise ImeError(f"{path} has an unknown or missing key: {error}") from None
