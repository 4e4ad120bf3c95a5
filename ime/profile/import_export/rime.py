"""Reads Rime's dictionaries, user databases and custom phrases."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ime.errors import ImeError
from ime.profile.import_export.rows import ImportRow, PhraseRow, SkippedRow, WordRow
from ime.profile.import_export.text_lines import enumerate_data_lines, read_dictionary_lines
from ime.profile.import_export.weights import make_word_row
from ime.profile.import_export.word_lists import parse_word_fields, read_word_list

HEADER_END = "..."  # YAML's end-of-document marker
MAX_HEADER_LENGTH = 100_000  # characters
SHARED_DATA_DIRECTORIES = (  # where Rime's packages install the stock dictionaries
    "/usr/share/rime-data",
    "/usr/local/share/rime-data",
    "/Library/Input Methods/Squirrel.app/Contents/SharedSupport",
)
_LETTER_CODE_PATTERN = re.compile(r"[A-Za-z][A-Za-z .'-]*")
_DEFAULT_COLUMNS = ["text", "code", "weight"]


class _RimeHeader(NamedTuple):
    line_count: int
    columns: list[str]
    import_tables: list[str]  # paths relative to the dictionary, without ".dict.yaml"


def read_dictionary(lines: list[str], path: Path, encoding: str) -> Iterator[ImportRow]:
    """Yield the rows of the `.dict.yaml` file `path`, and then those of its `import_tables`.

    As in Rime, a table is looked for beside `path` and then in the shared data directory, and
    the `import_tables` of an imported table are not followed.
    """
    header = _parse_header(lines, path)
    yield from _read_table(lines, header)
    for name in dict.fromkeys(header.import_tables):
        if Path(name).is_absolute() or ".." in Path(name).parts or "\0" in name:
            raise ImeError(f"{path} imports {name!r}, which is outside its directory")
        directories = (path.parent, *map(Path, SHARED_DATA_DIRECTORIES))
        table_paths = (directory / f"{name}.dict.yaml" for directory in directories)
        if not (table_path := next(filter(Path.is_file, table_paths), None)):
            yield SkippedRow(1, f"the imported table {name!r} was not found")
            continue
        table_lines = read_dictionary_lines(table_path, encoding)
        yield from _read_table(table_lines, _parse_header(table_lines, table_path))


def _parse_header(lines: list[str], path: Path) -> _RimeHeader:
    import yaml  # imported here because it is slow to import, and only this format needs it

    end_index = next((index for index, line in enumerate(lines) if line.strip() == HEADER_END), -1)
    if end_index < 0 and any(line.startswith("import_tables:") for line in lines):
        end_index = len(lines)  # a dictionary with no rows of its own
    if end_index < 0:
        raise ImeError(f"{path} has no line `{HEADER_END}` to end its header: try --format list")
    text = "\n".join(lines[:end_index])
    if len(text) > MAX_HEADER_LENGTH:
        raise ImeError(f"{path}: the header is over the limit of {MAX_HEADER_LENGTH:,} characters")
    try:
        # BaseLoader keeps every scalar a string, so the table 8105 is not a number. Rime's parser
        # accepts a tab before a value or a comment, and PyYAML does not.
        document = yaml.load(text.expandtabs(), yaml.BaseLoader) or {}
    except (yaml.YAMLError, ValueError, OverflowError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>", ', "at ").split())
        raise ImeError(f"{path}: the header is not valid YAML: {cause}") from error
    if not isinstance(document, dict):
        raise ImeError(f"{path}: the header is not a YAML mapping: try --format list")
    columns = _get_string_list(document, "columns", path) or _DEFAULT_COLUMNS
    if "text" not in columns:
        raise ImeError(f"{path} has no `text` among its columns")
    return _RimeHeader(end_index + 1, columns, _get_string_list(document, "import_tables", path))


def _get_string_list(document: dict[str, object], key: str, path: Path) -> list[str]:
    value = document.get(key) or []
    if not isinstance(value, list) or not all(isinstance(item, str) for item in value):
        raise ImeError(f"{path}: `{key}` in the header must be a list of names")
    return [item for item in value if item]


def _read_table(lines: list[str], header: _RimeHeader) -> Iterator[ImportRow]:
    for line_number, line in enumerate_data_lines(lines, header.line_count):
        if "\t" not in line and " " in line.strip():  # an editor has replaced the tabs
            yield parse_word_fields(line_number, line.split())
            continue
        fields = dict(zip(header.columns, line.split("\t"), strict=False))
        text, code = fields.get("text", ""), fields.get("code", "").strip()
        if text.isascii() and _LETTER_CODE_PATTERN.fullmatch(code):  # as in `Jan` for January
            code = " ".join(filter(str.isalpha, code.upper()))
        yield make_word_row(line_number, text, code, fields.get("weight", ""))


def read_userdb(lines: list[str]) -> Iterator[ImportRow]:
    """Yield the rows of a `*.userdb.txt` snapshot: reading, word and `c=COUNT ...`."""
    for line_number, line in enumerate_data_lines(lines):
        if match := re.match(r"([^\t]*)\t([^\t]*)\tc=(-?\d+)", line):
            yield make_word_row(line_number, match[2], match[1], match[3], is_usage_count=True)
        else:
            yield SkippedRow(line_number, "it is not a code, a word and c=COUNT with tabs between")


def read_export(lines: list[str]) -> Iterator[ImportRow]:
    """Yield the rows of `rime_dict_manager -e` output: word, reading and usage count."""
    for row in read_word_list(lines):
        yield row._replace(is_usage_count=True) if isinstance(row, WordRow) else row


def read_phrases(lines: list[str]) -> Iterator[ImportRow]:
    """Yield the rows of `custom_phrase.txt`. Phrases with equal keys are ordered by weight."""
    weighted_rows = []
    for line_number, line in enumerate_data_lines(lines):
        text, keys, weight_field = [*line.split("\t"), "", ""][:3]
        row = make_word_row(line_number, text, keys, weight_field)
        if isinstance(row, WordRow):
            weighted_rows.append(row)
        else:
            yield row
    next_positions: Counter[str] = Counter()
    for row in sorted(weighted_rows, key=lambda row: -row.weight):
        keys = row.pinyin.replace(" ", "")
        yield PhraseRow(row.row_number, keys, row.text, next_positions[keys])
        next_positions[keys] += 1
