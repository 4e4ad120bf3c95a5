"""Computes the completions for the text before the cursor."""

import re
from typing import NamedTuple

from ime.composition.surrounding_text import SurroundingText
from ime.decoder import MAX_KEYS, Candidate
from ime.engine import Engine
from ime_ext.core.text import is_all_hanzi

MAX_COMPLETION_ITEMS = 20
PUNCTUATION_KEYS = ',.?!:;\\()<>[]^_"'
_CLOSING_KEY_BY_OPENING_KEY = {"(": ")", "[": "]", "<": ">", '"': '"'}
_CLOSING_MARK_BY_OPENING_MARK = dict(zip("（【《“", "）】》”", strict=True))
_CHINESE_PUNCTUATION = "，。？！：；、（）《》【】“”‘’…—"
# These match the reversed text: an optional suffix key, then the pinyin. Reversal makes the cost
# depend on the length of the match only.
_SUFFIX_KEY = f"[1-9{re.escape(PUNCTUATION_KEYS)}]"
_REVERSED_INPUT = re.compile(rf"({_SUFFIX_KEY}?)((?:'*[A-Za-z])*)")
_REVERSED_INPUT_WITH_SEMICOLONS = re.compile(rf"((?!;[A-Za-z]){_SUFFIX_KEY}|)((?:'*;?[A-Za-z])*)")


class CompletionItem(NamedTuple):
    label: str
    new_text: str  # replaces the list's `typed_text`
    rank: int  # of `candidate` among the engine's candidates, from 0
    candidate: Candidate | None  # None if the item is punctuation alone
    keys: str = ""  # the pinyin that was converted


class CompletionList(NamedTuple):
    context: str  # the text before `typed_text`
    typed_text: str  # the ASCII input that ends at the cursor: pinyin and a suffix key
    items: list[CompletionItem]


def compute_completions(
    engine: Engine,
    text_before_cursor: str,
    surrounding_text: SurroundingText | None = None,
    syntax: str = "",
) -> CompletionList:
    """Return the candidates for the pinyin that ends at the cursor.

    A digit after the pinyin keeps only the candidate of that number. A punctuation key after the
    pinyin, or after Chinese text, is converted to Chinese punctuation. There are no items
    in the code or math of a markup file. `surrounding_text` supplies any block that was opened
    before `text_before_cursor`, and `syntax` is the file type.
    """
    pattern = _REVERSED_INPUT_WITH_SEMICOLONS if engine.uses_semicolon_key else _REVERSED_INPUT
    match = pattern.match(text_before_cursor[::-1])
    keys, suffix = (match[2][::-1], match[1]) if match else ("", "")
    context = text_before_cursor.removesuffix(keys + suffix)
    items: list[CompletionItem] = []
    surrounding_text = surrounding_text or SurroundingText("", syntax)
    surrounding_text.replace_context(context)
    if surrounding_text.is_literal():
        return CompletionList(context, keys + suffix, items)
    if keys and len(keys) <= MAX_KEYS:
        for rank, candidate in enumerate(engine.convert(keys, context, MAX_COMPLETION_ITEMS)):
            text, remaining_keys = candidate.text, keys[candidate.consumed :].lstrip("'")
            if not suffix or suffix == str(rank + 1):
                items.append(CompletionItem(text, text + remaining_keys, rank, candidate, keys))
            elif not (suffix.isdigit() or remaining_keys):
                text += _convert_punctuation(engine, suffix, context + text, syntax)
                items.append(CompletionItem(text, text, rank, candidate, keys))
    elif suffix and not keys and _ends_in_chinese(context):
        punctuation = _convert_punctuation(engine, suffix, context, syntax)
        if punctuation != suffix:
            items.append(CompletionItem(punctuation, punctuation, 0, None))
    return CompletionList(context, keys + suffix, items)


def is_paired_key(opening_key: str, next_character: str) -> bool:
    """Return whether `next_character` is what an editor inserts to pair with `opening_key`."""
    return _CLOSING_KEY_BY_OPENING_KEY.get(opening_key) == next_character


def get_closing_mark(opening_mark: str) -> str:
    """Return the partner of a Chinese opening bracket or quote, or "" for other text."""
    return _CLOSING_MARK_BY_OPENING_MARK.get(opening_mark, "")


def _convert_punctuation(engine: Engine, key: str, context: str, syntax: str) -> str:
    if engine.config.punctuation != "chinese":
        return key
    return SurroundingText(context, syntax).convert_mark(key, engine.config.punctuation_map)


def _ends_in_chinese(text: str) -> bool:
    return bool(text) and (is_all_hanzi(text[-1]) or text[-1] in _CHINESE_PUNCTUATION)
