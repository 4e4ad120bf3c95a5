"""Reads the datasets that word vectors are evaluated on, and detects their task from the rows."""

import csv
import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple
from unicodedata import normalize

from ime.errors import ImeError
from ime.files.text import open_text

_ROW_DESCRIPTIONS = {
    "terms": "a word and its label",
    "pairs": "two words and their label",
    "similarity": "two words and a score",
    "analogies": "four words",
}
_TASKS_BY_FIELD_COUNT = {2: ["terms"], 3: ["pairs", "similarity"], 4: ["analogies", "pairs"]}
_CONLLU_FIELD_COUNT = 10
_MAX_HEADER_ROWS = 3


class VectorExample(NamedTuple):
    words: tuple[str, ...]
    label: str  # a class, a similarity score, or the section of an analogy


@dataclass(frozen=True)
class VectorDataset:
    task: str  # a value of `ime eval --task`
    examples: list[VectorExample]  # empty for `conversion`, whose rows have another reader


class _DatasetRow(NamedTuple):
    line_number: int
    fields: list[str]
    section: str


def read_vector_dataset(path: Path, task: str | None, encoding: str) -> VectorDataset:
    """Read a dataset for `task`, or for the task that its rows fit if that is None.

    An explicit task can read analogies as pairs, and decides whether numbers are scores or labels.
    """
    rows = [*_read_rows(path, encoding)]
    if not rows:
        raise ImeError(f"{path} has no rows to evaluate on")
    if task == "conversion" or (task is None and _are_conversion_rows(rows)):
        return VectorDataset("conversion", [])
    # Reversed, so that a tie goes to the last rows and not to a header.
    field_count = Counter(len(row.fields) for row in reversed(rows)).most_common(1)[0][0]
    if field_count == _CONLLU_FIELD_COUNT and task in (None, "terms"):
        tokens = [row.fields for row in rows if len(row.fields) == field_count]
        examples = [VectorExample((form,), upos) for _, form, _, upos, *_ in tokens]
        return VectorDataset("terms", [each for each in examples if each.label in ("NOUN", "VERB")])
    possible_tasks = _TASKS_BY_FIELD_COUNT.get(field_count, [])
    if not possible_tasks or task not in (None, *possible_tasks):
        any_row = "; ".join(_ROW_DESCRIPTIONS.values()) + "; or CoNLL-U"
        expected = _ROW_DESCRIPTIONS[task] if task else any_row
        raise ImeError(f"{path} has rows of {field_count} fields: expected {expected}")
    task = task or ("similarity" if field_count == 3 and _have_scores(rows) else possible_tasks[0])

    def is_valid(row: _DatasetRow) -> bool:
        return len(row.fields) == field_count and (task != "similarity" or _is_score(row.fields[2]))

    header_count = next(
        (i for i, row in enumerate(rows[: _MAX_HEADER_ROWS + 1]) if is_valid(row)), 0
    )
    rows = rows[header_count:]
    if invalid := next((row for row in rows if not is_valid(row)), None):
        expected = _ROW_DESCRIPTIONS["analogies" if field_count == 4 else task]
        raise ImeError(f"{path}:{invalid.line_number}: expected {expected}, as in the other rows")
    return VectorDataset(task, [example for row in rows for example in _make_examples(row, task)])


def parse_score(label: str) -> float:
    """Parse a number that may have full-width digits or a decimal comma."""
    return float(normalize("NFKC", label).replace(",", "."))


def _is_score(label: str) -> bool:
    try:
        return math.isfinite(parse_score(label))
    except ValueError:
        return False


def _are_conversion_rows(rows: list[_DatasetRow]) -> bool:
    """Return whether most rows end in keys and a text. Unlike labels, texts rarely repeat."""
    last_pairs = {tuple(row.fields[-2:]) for row in rows if len(row.fields) > 1}
    texts = {
        text
        for keys, text in last_pairs
        if keys.isascii() and keys.islower() and not text.isascii()
    }
    return 2 * len(texts) > len(last_pairs)


def _have_scores(rows: list[_DatasetRow]) -> bool:
    """Return whether most rows end in a score. Two repeated numbers are class labels instead."""
    scores = [row.fields[-1] for row in rows if _is_score(row.fields[-1])]
    return 2 * len(scores) > len(rows) and len(set(scores)) >= min(3, len(scores))


def _make_examples(row: _DatasetRow, task: str) -> list[VectorExample]:
    fields = tuple(row.fields)
    if len(fields) < 4:
        return [VectorExample(fields[:-1], fields[-1])]
    if task == "pairs":
        return [VectorExample(fields[:2], row.section), VectorExample(fields[2:], row.section)]
    return [VectorExample(fields, row.section)]


def _read_rows(path: Path, encoding: str) -> Iterator[_DatasetRow]:
    """Yield rows split at tabs, semicolons, commas or spaces. A line `: NAME` starts a section."""
    with open_text(path, encoding) as stream:
        lines = {number: line.strip() for number, line in enumerate(stream, 1)}
    lines = {number: line for number, line in lines.items() if line and not line.startswith("#")}
    separator = next(
        (each for each in "\t;," if 2 * sum(each in line for line in lines.values()) > len(lines)),
        None,
    )
    section = ""
    for line_number, line in lines.items():
        if separator in (";", ",") and separator in line:
            try:
                cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            except csv.Error as error:
                raise ImeError(f"{path}:{line_number}: {error}") from error
        else:
            cells = line.split("\t" if "\t" in line and separator else None)
        fields = [*filter(None, map(_strip_quotes, cells))]
        if line.startswith(":") and len(fields) <= 2:
            section = " ".join(fields)[1:].strip()
        elif fields:
            yield _DatasetRow(line_number, fields, section)


def _strip_quotes(cell: str) -> str:
    cell = cell.strip()
    return cell[1:-1].strip() if len(cell) > 1 and cell[0] == cell[-1] == '"' else cell
