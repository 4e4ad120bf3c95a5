"""Pins in the text and Rime exports, as comment lines that other engines ignore.

A line is `# pin`, the keys, the text as a JSON string, and the position from 1, separated by tabs.
"""

import json
import re
from collections.abc import Iterator

from ime.profile.import_export.rows import ImportRow, PhraseRow, SkippedRow
from ime.profile.records import PinnedPhrase

PIN_COMMENT_PREFIX = "# pin\t"
# A spreadsheet removes the quotes, which loses nothing if the text has no escapes.
_FIELDS_PATTERN = re.compile(r'([^\t]*)\t(?:(".*")|([^"\\\t]+))\t([1-9]\d{0,5})')


def format_pin_comment(pin: PinnedPhrase) -> str:
    """Return the comment line for `pin`, with its line ending."""
    text = json.dumps(pin.text, ensure_ascii=False)
    return f"{PIN_COMMENT_PREFIX}{pin.keys}\t{text}\t{pin.position + 1}\n"


def read_pin_comments(lines: list[str]) -> Iterator[ImportRow]:
    """Yield a row for each pin comment in `lines`."""
    for line_number, line in enumerate(lines, 1):
        if line.startswith(PIN_COMMENT_PREFIX):
            yield _parse_fields(line_number, line.removeprefix(PIN_COMMENT_PREFIX).strip())


def _parse_fields(line_number: int, fields: str) -> ImportRow:
    if not (match := _FIELDS_PATTERN.fullmatch(fields)):
        return SkippedRow(line_number, 'the pin is not KEYS, "TEXT" and POSITION with tabs between')
    keys, json_text, unquoted_text, position = match.groups()
    try:
        return PhraseRow(
            line_number, keys, unquoted_text or json.loads(json_text), int(position) - 1
        )
    except ValueError:
        return SkippedRow(line_number, "the pin's text is not a JSON string")
