"""Validates a dictionary's rows and stores them in a profile."""

import heapq
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import batched, chain, islice

from ime.decoder import MAX_KEYS, Models
from ime.errors import ImeError
from ime.pinyin.script import is_traditional_word_list, to_simplified
from ime.profile.import_export.readings import NOT_PINYIN_REASON, ReadingResolver
from ime.profile.import_export.rows import ImportRow, PhraseRow, UnusableEntryError, WordRow
from ime.profile.records import NgramRow, PinnedPhrase
from ime.profile.storage import dictionaries, ngram_rows, store
from ime.profile.storage.database import ProfileDatabase, hold_lock
from ime_ext.core.hashing import hash_words

MAX_PHRASE_LENGTH = 2000  # characters
_SCRIPT_DETECTION_ROWS = 200_000  # the sample is spread over this many first rows
_SCRIPT_SAMPLE_ROWS = 5000
_CONVERSION_BATCH_ROWS = 1000  # per call of OpenCC, whose overhead exceeds its time for one word
_MAX_USED_WORDS = 20_000  # words whose usage counts are imported
_MAX_USAGE_TOTAL = 20_000  # the sum of the imported usage counts, in typed words


@dataclass
class ParsedDictionary:
    """The valid entries of a dictionary, and the rows that were skipped."""

    is_traditional: bool  # whether the texts were converted to simplified characters
    words: dict[tuple[str, str], int] = field(default_factory=dict)  # weight by (text, reading)
    usage_counts: dict[str, float] = field(default_factory=dict)  # by text
    phrases: list[PinnedPhrase] = field(default_factory=list)
    skipped_rows: dict[str, list[int]] = field(default_factory=dict)  # row numbers by reason


def parse_rows(
    rows: Iterable[ImportRow], resolver: ReadingResolver, is_traditional: bool | None = None
) -> ParsedDictionary:
    """Validate `rows` and resolve their readings.

    The texts are converted to simplified characters if `is_traditional`. If that is None, it is
    detected from a sample, and in a simplified dictionary it is then decided word by word.
    """
    rows = iter(rows)
    first_rows = list(islice(rows, _SCRIPT_DETECTION_ROWS))
    is_detected = is_traditional is None
    if is_traditional is None:
        # Rime's dictionaries start with every single character, in both scripts.
        texts = [row.text for row in first_rows if isinstance(row, WordRow) and len(row.text) > 1]
        is_traditional = is_traditional_word_list(texts[:: 1 + len(texts) // _SCRIPT_SAMPLE_ROWS])
    parsed = ParsedDictionary(is_traditional)
    rows = chain(first_rows, rows)
    if is_detected and not is_traditional:
        rows = _simplify_stray_words(rows, resolver)
    for row in rows:
        if isinstance(row, WordRow | PhraseRow) and is_traditional:
            row = row._replace(text=to_simplified(row.text))
        try:
            _add_row(parsed, row, resolver)
        except UnusableEntryError as error:
            parsed.skipped_rows.setdefault(str(error), []).append(row.row_number)
        if len(parsed.words) > dictionaries.MAX_IMPORTED_WORDS:
            raise ImeError(
                f"a profile holds at most {dictionaries.MAX_IMPORTED_WORDS:,} imported words"
            )
    # A few Wubi or Cangjie codes happen to be valid pinyin, and would be stored as wrong readings.
    if len(parsed.skipped_rows.get(NOT_PINYIN_REASON, ())) > 10 + 2 * len(parsed.words):
        raise ImeError(
            "most codes are not full pinyin: for abbreviations use --format rime-phrases"
        )
    return parsed


def _simplify_stray_words(
    rows: Iterable[ImportRow], resolver: ReadingResolver
) -> Iterator[ImportRow]:
    """Yield the `rows` of a simplified dictionary, with its traditional words converted."""
    for batch in batched(rows, _CONVERSION_BATCH_ROWS, strict=False):
        texts = [row.text for row in batch if isinstance(row, WordRow)]
        texts = [text for text in texts if text.isprintable() and not text.isascii()]
        converted = to_simplified("\n".join(texts)).split("\n") if texts else []
        replacements = {
            text: simplified
            for text, simplified in zip(texts, converted, strict=True)
            if simplified != text and _is_stray_word(text, simplified, resolver)
        }
        for row in batch:
            if isinstance(row, WordRow) and row.text in replacements:
                yield row._replace(text=replacements[row.text])
            else:
                yield row


def _is_stray_word(text: str, simplified: str, resolver: ReadingResolver) -> bool:
    """Return whether `text` is the traditional form of `simplified`. A name such as 李昇 is not."""
    if len(text) > 1 and resolver.is_builtin_word(text):
        return False
    changed_count = sum(old != new for old, new in zip(text, simplified, strict=False))
    return changed_count > 1 or resolver.is_builtin_word(simplified)


def _add_row(parsed: ParsedDictionary, row: ImportRow, resolver: ReadingResolver) -> None:
    if not isinstance(row, WordRow | PhraseRow):
        raise UnusableEntryError(row.reason)
    text = row.text
    if isinstance(row, PhraseRow):
        parsed.phrases.append(make_pinned_phrase(row.keys, text, row.position))
        return
    try:
        key = text, resolver.resolve_reading(text, row.pinyin)
    except UnusableEntryError:
        if not (row.may_be_shortcut and row.pinyin):
            raise
        parsed.phrases.append(make_pinned_phrase(row.pinyin, text, 0))
        return
    previous_weight = parsed.words.get(key)
    parsed.words[key] = max(round(row.weight), previous_weight or 0)
    if previous_weight is not None:
        raise UnusableEntryError("it repeats an earlier row")
    if row.is_usage_count and row.weight > 0:
        parsed.usage_counts[text] = row.weight


def make_pinned_phrase(keys: str, text: str, position: int) -> PinnedPhrase:
    """Return a pin with a 0-based `position`, or raise `UnusableEntryError` if it is invalid."""
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9';._+#/:@-]*", keys) or len(keys) > MAX_KEYS:
        raise UnusableEntryError(f"the keys are not a letter and up to {MAX_KEYS - 1} more keys")
    if not text.strip() or len(text) > MAX_PHRASE_LENGTH:
        raise UnusableEntryError(f"the phrase does not have 1 to {MAX_PHRASE_LENGTH} characters")
    if re.search("[\0-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]", text):  # tabs and newlines are allowed
        raise UnusableEntryError("the phrase has control characters")
    return PinnedPhrase(keys, text, position)


def store_dictionary(
    database: ProfileDatabase, name: str, parsed: ParsedDictionary, models: Models
) -> None:
    """Store `parsed` in one transaction. Its words are added to any earlier import of `name`."""
    # The lock is taken before the transaction, so that a running engine that sees the new rows does
    # not start to compile the lexicon itself.
    with hold_lock(database.directory, "imported"):
        stored_rows = dictionaries.read_rows(database, name)
        words = {(text, reading): weight for text, reading, weight in stored_rows} | parsed.words
        serialized = dictionaries.serialize_rows((*key, weight) for key, weight in words.items())
        with database.write_transaction() as revision:
            if parsed.words:
                dictionaries.replace_dictionary(database, name, serialized)
            store.insert_phrases(database, parsed.phrases, revision)
            store.check_phrase_limit(database)
            if parsed.usage_counts:
                _store_usage_counts(database, parsed.usage_counts)
                store.compact_profile(database, revision)
        dictionaries.compile_lexicon(database, models)


def _store_usage_counts(database: ProfileDatabase, usage_counts: dict[str, float]) -> None:
    """Store the counts as unigram counts, on a log scale so that none outweighs the context."""
    texts = heapq.nlargest(_MAX_USED_WORDS, usage_counts, key=usage_counts.__getitem__)
    counts = [math.log2(1 + usage_counts[text]) / 4 for text in texts]
    scale = min(1, _MAX_USAGE_TOTAL / sum(counts))
    pairs = zip(hash_words(texts), counts, strict=True)
    rows = [NgramRow((0, 0, word_hash), count * scale) for word_hash, count in pairs]
    ngram_rows.merge_counts(database, rows)
