"""Extracts documents from the files of a text source: one extractor for each `format`."""

import csv
import html
import io
import json
import re
from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import islice

from opencc import OpenCC

from ime.recipe.manifest import TextSource

_MAX_TRADITIONAL_SHARE = 0.05  # of a document's characters; above it, the vocabulary differs too
_LINE_WITH_HANZI = re.compile(r"^.*[\u4e00-\u9fff].*", re.MULTILINE)
_BASIC_HANZI = "".join(map(chr, range(0x4E00, 0xA000)))
# (pattern, replacement), in order: blocks, links, tags, line prefixes, emphasis.
_MARKUP_RULES = [
    (re.compile(r"\A---\n.*?\n---\n|```.*?```|<pre.*?</pre>|<!--.*?-->", re.DOTALL), ""),
    (re.compile(r"!\[[^\]\n]*\](\([^)\n]*\)|\[\d+\])|^\[[^\]\n]*\]: .*", re.MULTILINE), ""),
    (re.compile(r"\[([^\]\n]*)\](\([^)\n]*\)|\[\d+\])"), r"\1"),
    (re.compile(r"</(p|div|li|h\d)>|<br ?/?>"), "\n"),
    (re.compile(r"<rt>.*?</rt>|</?[a-zA-Z][^>\n]*>|\{\{[^}\n]*\}\}"), ""),
    (re.compile(r"^[ \t]*(#+|>+|[-*+]|\d+\.) +|\*\*|`", re.MULTILINE), ""),
]


def extract_documents(source: TextSource, content: bytes) -> Iterator[str]:
    """Yield the documents of one file, in simplified characters, with only lines that have hanzi.

    Bytes that are invalid in `source.encoding` are dropped.
    """
    text = content.decode(source.encoding, errors="ignore").replace("\r", "")
    if source.required_pattern and not re.search(source.required_pattern, text):
        return
    records = islice(_EXTRACTORS[source.format](source, text), 0, None, source.record_stride)
    for document in ["\n".join(records)] if source.document == "file" else records:
        if source.excluded_pattern and re.search(source.excluded_pattern, document):
            continue
        if cleaned := _clean_document(source, document):
            yield cleaned


def _extract_text_records(source: TextSource, text: str) -> Iterator[str]:
    return iter(text.split(source.record_separator))


def _extract_csv_records(source: TextSource, text: str) -> Iterator[str]:
    """Yield the values of `source.fields` in each row. The first row names the columns."""
    quote = None if source.delimiter == "\t" else '"'  # tab-separated values are not quoted
    for row in csv.DictReader(io.StringIO(text), delimiter=source.delimiter, quotechar=quote):
        yield "\n".join(row.get(name) or "" for name in source.fields)


def _extract_json_records(source: TextSource, text: str) -> Iterator[str]:
    """Yield a record for each item of a top-level array, or else for each top-level value."""
    decoder, offset, text = json.JSONDecoder(), 0, text.strip()
    while offset < len(text):
        value, offset = decoder.raw_decode(text, offset)
        offset += 1  # the line break between the values of a JSON Lines file
        for item in value if isinstance(value, list) else [value]:
            yield "\n".join(_find_strings(item, source.fields, is_selected=not source.fields))


def _find_strings(value: object, keys: Collection[str], is_selected: bool) -> Iterator[str]:
    """Yield the strings at any depth of a JSON value whose nearest object key is in `keys`."""
    if isinstance(value, dict):
        for key, item in value.items():
            if key in keys or not isinstance(item, str):
                yield from _find_strings(item, keys, key in keys)
    elif isinstance(value, list):
        for item in value:
            yield from _find_strings(item, keys, is_selected)
    elif is_selected and isinstance(value, str):
        yield value


_EXTRACTORS: dict[str, Callable[[TextSource, str], Iterator[str]]] = {
    "text": _extract_text_records,
    "csv": _extract_csv_records,
    "json": _extract_json_records,
}


def _clean_document(source: TextSource, document: str) -> str:
    """Return the empty string for a document that is mostly in traditional characters."""
    traditional_pattern, to_simplified = _get_simplification_table()
    traditional_count = len(traditional_pattern.findall(document))
    if traditional_count > _MAX_TRADITIONAL_SHARE * len(document):
        return ""
    if traditional_count:
        document = traditional_pattern.sub(lambda match: to_simplified[match[0]], document)
    if source.markup:
        for pattern, replacement in _MARKUP_RULES:
            document = pattern.sub(replacement, document)
        document = html.unescape(document)
    if source.removed_pattern:
        document = re.sub(source.removed_pattern, "", document, flags=re.MULTILINE)
    return "\n".join(map(str.strip, _LINE_WITH_HANZI.findall(document)))


@cache
def _get_simplification_table() -> tuple[re.Pattern[str], dict[str, str]]:
    """Return a pattern of the traditional characters outside GB 2312, and their simplified forms.

    Those inside it, such as 乾, are also used in simplified text.
    """
    converted = OpenCC("t2s").convert("\n".join(_BASIC_HANZI)).split("\n")
    table = {
        traditional: simplified
        for traditional, simplified in zip(_BASIC_HANZI, converted, strict=True)
        if traditional != simplified and not traditional.encode("gb2312", errors="ignore")
    }
    return re.compile(f"[{''.join(table)}]"), table
